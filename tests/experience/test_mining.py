import json

import pytest

from toedac.domain.errors import BadInput
from toedac.experience.exchange.reading import read

GOAL = "Get the test suite to pass"
MISSING = "ModuleNotFoundError: No module named 'yaml'"


def shell(command, output="", code=0):
    return "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, code > 0


def edit(path):
    return "Edit", {"file_path": path}, "updated", False


def claude_code(*calls):
    messages = [("user", GOAL), ("user", "yes")]
    for number, (name, arguments, output, failed) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "is_error": failed}
        result["content"] = [{"type": "text", "text": output}]
        messages += [("assistant", [use]), ("user", [result])]
    records = [{"type": role, "message": {"content": content}} for role, content in messages]
    return "\n".join(map(json.dumps, [{"type": "summary"}, *records]))


def atif(*calls):
    steps = [{"source": "user", "message": GOAL}]
    for name, arguments, output, _ in calls:
        call = {"tool_call_id": "t", "function_name": name, "arguments": arguments}
        results = [{"source_call_id": "t", "content": output}]
        steps.append({"source": "agent", "tool_calls": [call], "observation": {"results": results}})
    return json.dumps({"schema_version": "ATIF-v1.7", "steps": steps}, indent=1)


FAILS, PASSES = shell("pytest 2>&1", MISSING, 2), shell("pytest")
either_log = pytest.mark.parametrize("log", [claude_code, atif])


@either_log
def test_what_changed_between_the_last_failure_and_the_pass_is_the_fix(log):
    looks = [shell("ls -l | grep yaml 2>/dev/null"), shell("pip install yaml", "no such", 1)]
    changes = [edit("/home/me/app/setup.cfg"), shell("pip install pyyaml"), shell("echo 1 > flag")]
    calls = [FAILS, shell("touch useless"), FAILS, *looks, *changes, shell("pytest t/a.py"), PASSES]
    [row] = read("log", log(*calls)).rows
    assert (row.target, row.command, row.error) == (GOAL, "pytest", f"{MISSING}\nexit code 2")
    assert row.fix == "# edit app/setup.cfg\npip install pyyaml\necho 1 > flag"


@either_log
def test_a_pass_with_nothing_between_is_a_retry(log):
    [row] = read("log", log(FAILS, PASSES, PASSES)).rows
    assert (row.strategy, row.fix) == ("agent-simple-retry", "")


@either_log
def test_a_failure_teaches_nothing_unless_the_same_command_really_passed(log):
    cancelled = "Bash", {"command": "pytest"}, "<tool_use_error>Sibling errored", True
    background = "Bash", {"command": "pytest", "run_in_background": True}, "started", False
    for calls in ([FAILS, shell("pytest | tail")], [FAILS, background], [cancelled, PASSES]):
        assert read("log", log(*calls)).rows == []


@either_log
@pytest.mark.parametrize(
    "said",
    [
        "Command running in background with ID: b34531e. Output is being written to: /tmp/b.output",
        "Command was manually backgrounded by user with ID: b34531e",
        "Command did not complete within its 3s timeout and was moved to the background (ID: b3)",
        "Wall time: 10.0 seconds\nProcess running with session ID 81418\nOutput:\n",
        "collected 9 items\n[The command timed out after 120.0 seconds. You may wait longer]",
        "collected 9 items\n[The command completed with exit code -1.]",
    ],
)
def test_a_command_that_was_not_seen_to_end_is_no_pass(log, said):
    assert read("log", log(FAILS, shell("pytest", said))).rows == []


def test_claude_codes_own_fields_mark_an_interruption_and_a_summary():
    records = list(map(json.loads, claude_code(FAILS, PASSES).splitlines()))
    records[2] |= {"isCompactSummary": True, "message": {"content": "The user wanted many things"}}
    assert read("log", json.dumps(records)).rows[0].target == GOAL
    records[-1]["toolUseResult"] = {"interrupted": True}
    assert read("log", json.dumps(records)).rows == []


@either_log
def test_a_summary_of_the_context_is_no_goal(log):
    summary = "This session is being continued from a previous conversation that ran out of context"
    [row] = read("log", log(FAILS, PASSES).replace(GOAL, summary)).rows
    assert row.target in ("Make this pass: pytest", "yes")  # One log has that second prompt.


def typed(*steps):
    """As Terminus logs a terminal: each batch of keystrokes, and then one screen."""
    told = f"Solve it.\n\nTask Description:\n{GOAL}\n\nCurrent terminal state:\n"
    logged = [{"source": "user", "message": told}]
    for batch, screen in steps:
        calls = [{"function_name": "bash_command", "arguments": {"keystrokes": k}} for k in batch]
        results = [{"content": screen.replace("%", "root@box:/app#")}]
        logged.append({"source": "agent", "tool_calls": calls, "observation": {"results": results}})
    return read("log", json.dumps({"schema_version": "ATIF-v1.6", "steps": logged})).rows


def test_keystrokes_are_read_against_the_screens():
    new, whole = "New Terminal Output:\n\n", "Current Terminal Screen:\n"
    fails = ["ls\n", "pytest\n"], f"{new}% ls\nerror.log\n% pytest\n{MISSING}\n%\n"
    begins = ["pip install pyyaml\n"], f"{new}% pip install py\nyaml\nCollecting pyyaml\n"
    ends = [""], f"{new}Collecting pyyaml\nSuccessfully installed pyyaml\n%\n"
    passes = ["pytest\n"], f"{whole}% pytest\n{MISSING}\n% pytest\n3 passed in 0.1s\n%\n"
    [row] = typed(fails, begins, ends, passes)
    assert (row.target, row.command, row.fix) == (GOAL, "pytest", "pip install pyyaml")
    assert row.error == f"{MISSING}\nexit code 1"

    runs = ["pytest\n"], f"{new}% pytest\ncollected 3 items\n"
    assert typed(fails, runs) == []
    assert typed(fails, runs, (["C-c"], f"{new}collected 3 items\n^C\n%\n")) == []


def test_only_the_last_line_of_a_log_may_be_cut_short():
    whole = claude_code(FAILS, PASSES)
    assert len(read("log", whole + '\n{"type": "assis').rows) == 1
    with pytest.raises(BadInput, match="log:8: invalid JSON"):
        read("log", f'{whole}\n{{"type": "assis\n{whole}')


@pytest.mark.slow
def test_a_mined_fix_is_a_hint_that_the_grant_still_governs_once_trusted(project):
    failing = f'test -e ok || {{ echo "{MISSING}"; exit 2; }}'
    project.write("log", claude_code(FAILS, edit("a.py"), shell("touch ok"), PASSES))
    imported = project.json("experience", "import", "log")
    assert (imported["format"], imported["added"]) == ("claude-code", 1)
    [request] = project.run(failing, grant={"allow": ["*"]}, code=3)["requests"]
    assert request["offer"]["command"] == "# edit a.py\ntouch ok"
    project.toedac("experience", "trust", imported["ids"][0])
    project.run(failing, grant={"allow": ["ls *"]}, code=3)
    assert not project.exists("ok")
