import json

import pytest

from toedac.domain.errors import BadInput
from toedac.settings import Settings
from toedac.taskfile.load import load_task

HEAD = "target:\n  goal: 发布 report\n  criteria: [{id: ok, run: true}]\n"
ACTION = HEAD + "plan:\n  - id: a\n    run: x\n"
BOMB = "".join(f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(12))


@pytest.fixture
def read(tmp_path):
    def read(content, name="task.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_task(path, Settings()).spec

    return read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_works_however_it_was_saved(read, encoding, ending):
    text = HEAD + "plan:\n  - id: a\n    run: |\n      one\n      two\n"
    spec = read(text.replace("\n", ending).encode(encoding))
    assert (spec.target.goal, spec.plan[0].run) == ("发布 report", "one\ntwo\n")


def test_text_stays_as_it_was_typed(read):
    spec = read(HEAD + "inputs: {A: 1.10, B: no, C: 010, D: 12:30, E: null, F: 2026-01-01, G: ''}")
    assert list(spec.inputs.values()) == ["1.10", "no", "010", "12:30", "null", "2026-01-01", ""]
    assert spec.target.criteria[0].run == "true"


def test_json_with_tabs_escapes_and_nulls(read):
    task = {
        "target": {"goal": "😀", "criteria": [{"id": 1, "run": True, "file": None}]},
        "plan": None,
    }
    spec = read(json.dumps(task, indent="\t").replace('"id": 1', '"id": 1.10'), "task.json")
    assert (spec.target.goal, spec.target.criteria[0].id, spec.plan) == ("😀", "1.10", ())


def test_anchors_merges_and_empty_sections(read):
    spec = read(
        HEAD + "observe:\nplan:\n  - &a {id: a, run: x, timeout: 1m}\n  - {<<: *a, id: b}\n"
    )
    assert [(action.id, action.timeout) for action in spec.plan] == [("a", 60), ("b", 60)]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (ACTION + "    timout: 1m\n", 7, 'plan[0].timout: unknown key; did you mean "timeout"?'),
        (ACTION + "    timeout: soon\n", 7, '"soon" is not a duration'),
        (ACTION + "    timeout: 0\n", 7, "must be greater than 0"),
        (ACTION + "    once: perhaps\n", 7, 'must be true or false, not "perhaps"'),
        (ACTION + "    run: y\n", 7, 'duplicate key "run"'),
        (ACTION + "    call: m:f\n", 5, "exactly one of"),
        (ACTION + "    needs: [aa]\n", 7, 'no action is called "aa"; did you mean "a"?'),
        (ACTION + "    needs: a\n", 7, "must be a list"),
        (ACTION + "    needs: [a]\n", 7, "cycle"),
        (ACTION + "    undo: # rm x\n", 7, "has no value"),
        (ACTION + "    undo: ! grep x y\n", 7, 'quote a leading "!"'),
        (ACTION + '    undo: "a\\0b"\n', 7, "NUL"),
        (ACTION + "    fixes: [{run: y, when: {class: netwrk}}]\n", 7, 'did you mean "network"'),
        (ACTION + "  - {id: a, run: y}\n", 7, "duplicate id"),
        (ACTION + "\t- x\n", 7, "tab"),
        (HEAD.replace("goal: ", "goal:\xa0"), 2, '"goal" is followed by U+00A0 (no-break space)'),
        (HEAD + "budget:\n  attempts:\xa05\n", 5, "no-break space"),
        (ACTION + "    with: {n\xa0: 1}\n", 7, "no-break space"),
        (ACTION + "\xa0\xa0\xa0\xa0undo: y\n", 7, "the indentation has U+00A0"),
        (ACTION + "    undo：y\n", 7, "fullwidth colon"),
        (f"```yaml\n{ACTION}```\n", 1, "Markdown fence"),
        (f"Here it is:\n\n```\n{ACTION}```\n", 3, "Markdown fence"),
        (ACTION + "    undo: echo a: b\n", 7, "quote text"),
        (ACTION + "    undo: 'open\n", 7, "invalid YAML"),
        (ACTION + "    undo: \x07\n", 7, "control character"),
        (ACTION + "---\nplan: []\n", 8, "second document"),
        (
            ACTION + "    stop: {metric: {run: x}, plateau: {rounds: 2}}\n",
            7,
            "min_gain: is required",
        ),
        (HEAD + "plan:\n  - id: a\n    task: absent.yaml\n", 6, "no such file"),
        (HEAD + "plan:\n  - id: a\n    task:\n      tagret: {}\n", 7, "plan[0].task.tagret"),
        (HEAD + "recovery: {explore: 1.1}\n", 4, "recovery.explore"),
        (HEAD + "  protect: ['${NO}/**']\n", 4, "variables from inputs"),
        (HEAD.replace("run: true", "judge: good"), 3, "needs a model"),
        (HEAD + "inputs: {A-B: 1}\n", 4, "not a variable name"),
        (HEAD + "budget: {attempts: 1.5}\n", 4, "whole number"),
        (HEAD + "x: !!python/object/apply:os.system [ls]\n", 4, "not supported"),
        (HEAD + "inputs: " + "[" * 60 + "]" * 60, 4, "50 levels"),
        (HEAD + "inputs:\n  k0: &k0 [x]\n" + BOMB, 12, "aliases expanded"),
        ("target:\n  goal: g\n", 1, "at least one criterion"),
        ("target:\n  goal: g\n  criteria: []\n", 3, "at least one criterion"),
        ("target:\n  goal: g\n  criteria:\n    - id: c\n", 4, "a check needs one of"),
        ("target:\n  goal: g\n  criteria: [{id: c, run: x, at_least: nan}]\n", 3, "finite"),
        ("- a\n", 1, "must be keys with values"),
        ("", 1, "is empty"),
        (HEAD.encode("gbk"), 2, "save the file as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_error_names_file_line_and_cause(read, text, line, message):
    with pytest.raises(BadInput) as refusal:
        read(text)
    assert f"task.yaml:{line}: " in str(refusal.value)
    assert message in str(refusal.value)


def test_text_may_hold_a_fence_and_a_no_break_space(read):
    spec = read(HEAD + "plan:\n  - id: a\n    run: |\n      ```\n      Note\xa0: x\n")
    assert spec.plan[0].run == "```\nNote\xa0: x\n"


def test_errors_in_json_have_lines_too(read):
    with pytest.raises(BadInput, match=r"t\.json:3: target\.gaol: unknown key"):
        read('{\n"target": {\n"gaol": "x"}}', "t.json")
    with pytest.raises(BadInput, match=r"t\.json:2: invalid JSON"):
        read('{\n"target": {,}}', "t.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1,]}', "remove the comma"),
        ('{"a": 1,\n}', "remove the comma"),
        ("// note\n{}", "comments"),
        ("{“a”: 1}", "plain double quotes"),
        ("```json\n{}\n```", "Markdown fence"),
        ("\n", "is empty"),
    ],
)
def test_a_common_slip_in_json_is_named(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text, "t.json")


@pytest.mark.slow
def test_too_many_actions(read):
    plan = [{"id": n, "run": "x"} for n in range(20_001)]
    task = {"target": {"goal": "g", "criteria": [{"id": "c", "run": "x"}]}, "plan": plan}
    with pytest.raises(BadInput, match="limit is 20,000"):
        read(json.dumps(task), "t.json")


@pytest.mark.slow
def test_a_bad_file_or_option_is_exit_2_and_stores_nothing(project):
    project.write("bad.yaml", ACTION + "    timout: 1m\n")
    project.task("touch ran", inputs={"PORT": 1})
    for arguments, message in (
        (["run", "bad.yaml"], "bad.yaml:7: plan[0].timout"),
        (["validate", "bad.yaml"], "bad.yaml:7: plan[0].timout"),
        (["run", "absent.yaml"], "No such file"),
        (["run", "Make it so"], "--check"),
        (["run", "task.json", "--set", "PROT"], "KEY=VALUE"),
        (["run", "task.json", "--set", "port=2"], 'did you mean "PORT"'),
        (["run", "task.json", "--budget", "atempts=2"], 'did you mean "attempts"'),
        (["run", "task.json", "--workspace", "nowhere"], "not a folder"),
    ):
        assert message in project.toedac(*arguments, code=2).stderr
    assert (project.tasks(), project.exists("ran")) == ([], False)
