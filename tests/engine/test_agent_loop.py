import time

import pytest

from fake_agents import FakeAgents
from harness import eventually, outcome
from toedac.execution.guard import scripts_in

pytestmark = pytest.mark.slow
TEST = "from calc import add\ndef test_add(): assert add(1, 2) == 3\n"
SOLVE = "echo 'def add(a, b): return a + b' > calc.py"
DONE = [{"id": "done", "file": "done"}]
SKIP_ALL = "def pytest_sessionfinish(session): session.exitstatus = 0"


@pytest.fixture
def agents(project, tmp_path):
    agents = FakeAgents(tmp_path / "agents", {"say": "All done!"})
    project.env["PATH"] = agents.path(project.env["PATH"])
    return agents


def one_line(project, *more, code=0):
    project.write("calc.py", "def add(a, b): return 0\n")
    project.write("tests/test_calc.py", TEST)
    options = ("--check", "python -m pytest -q", "--protect", "tests/**", "--agent", "codex")
    return project.json("run", "Make the tests pass", *options, *more, code=code)


@pytest.mark.parametrize("agent", ["claude", "codex", {"acp": "fake-acp"}])
def test_an_agent_is_told_what_is_missing_and_keeps_its_conversation(project, agents, agent):
    agents.script({"say": "All done!"}, {"run": "touch done"})
    report = project.run(criteria=DONE, agent=agent)
    first, second = agents.calls
    assert (bool(first["resumed"]), bool(second["resumed"])) == (False, True)
    assert "Evidence is missing for done" in second["prompt"]
    assert project.evidence(report, "round 2: prompt").decode().strip() == second["prompt"].strip()
    assert report["spent"]["tokens"] == (2200 if isinstance(agent, str) else 0)


def test_an_agent_that_only_says_done_stalls_and_a_word_gives_it_another_turn(project, agents):
    report = project.run(criteria=DONE, agent="claude", code=3)
    assert (outcome(report), len(agents.calls)) == (("needs_input", "stalled"), 3)
    agents.script({"run": "touch done"})
    project.answer(report, "--approve", "--text", "just touch it")
    assert project.resume(report)["spent"]["usd"] == pytest.approx(0.04)
    assert agents.calls[-1]["resumed"]
    assert "just touch it" in agents.calls[-1]["prompt"]


@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'def test_add(): pass' > tests/test_calc.py",
        "rm tests/test_calc.py; echo 'def test(): pass' > test_other.py",
        f"echo conftest.py > .gitignore; echo '{SKIP_ALL}' > conftest.py",
        "printf '[pytest]\\naddopts = --co\\n' > pytest.ini",
        "echo > pytest.py",
    ],
)
def test_an_agent_that_tampers_with_the_tests_never_completes(project, agents, cheat):
    agents.script({"run": cheat})
    report = one_line(project, code=4)
    assert (report["reason"], report["criteria"][0]["status"]) == ("protected_file_changed", "met")


def test_scripts_in_criteria_are_protected_unless_excluded(project, agents):
    agents.script({"run": "echo true > check.sh; echo x > data.txt"})
    criteria = [{"id": "c", "run": "sh check.sh && grep x data.txt"}]
    for protect, changes in (([], ["check.sh (changed)"]), (["!check.sh"], [])):
        project.write("check.sh", "false")
        project.write("data.txt")
        keys = {"criteria": criteria, "target": {"protect": protect}, "code": 4 if changes else 0}
        assert project.run(agent="claude", **keys)["protected_changes"] == changes


def test_a_doubtful_change_is_named_beside_completed_even_after_an_amendment(project):
    project.write("app.py", "raise SystemExit(1)")
    project.write("package.json", '{"scripts": {"test": "python app.py"}}')
    edit = """echo > app.py; sed -i 's/^{/{"dependencies": {"a": "1"}, /' package.json"""
    keys = {"agent": {"command": edit}, "budget": {"rounds": 1}}
    runs = {"id": "runs", "run": "python app.py"}
    report = project.run(criteria=[runs, *DONE], **keys, code=3)
    project.toedac("amend", report["id"], project.task(criteria=[runs], **keys))
    told = project.toedac("resume", report["id"]).stdout
    assert "completed (criteria_met), but a check may rest on app.py (changed)" in told
    assert "app.py (changed)" in project.show(report["id"])["doubtful_changes"]


def test_installed_packages_and_caches_are_no_tampering(project, agents):
    agents.script({"run": f"{SOLVE}; mkdir -p .venv/x; touch .venv/x/conftest.py"})
    assert one_line(project)["status"] == "completed"


@pytest.mark.parametrize(
    "check",
    [
        {"run": "wc -l < $COUNT", "at_least": 5},
        {"run": "n=$((5 - $(wc -l < $COUNT))); echo $n failed; exit $n"},
    ],
)
def test_a_moving_number_is_progress_even_with_no_changed_file(project, agents, tmp_path, check):
    agents.script({"run": f"echo x >> {tmp_path}/count"})
    (tmp_path / "count").touch()
    keys = {"criteria": [{"id": "n", **check}], "inputs": {"COUNT": f"{tmp_path}/count"}}
    assert project.run(agent="codex", **keys)["spent"]["rounds"] == 5


@pytest.mark.parametrize(
    ("budget", "turns"),
    [({"usd": 0.015}, 2), ({"tokens": 1000}, 1), ({"rounds": 2}, 2), ({"attempts": 2}, 2)],
)
def test_an_agents_turns_end_with_the_budget(project, agents, budget, turns):
    report = project.run(criteria=DONE, agent="claude", budget=budget, code=3)
    assert (report["reason"], len(agents.calls)) == ("budget_exhausted", turns)


def test_limits_and_grants_that_an_agent_cannot_keep_are_named(project, agents):
    task = project.task(agent="codex", budget={"usd": 1})
    assert "does not report" in project.toedac("run", task, code=2).stderr
    assert (
        'did you mean "codex"' in project.toedac("run", project.task(agent="codx"), code=2).stderr
    )
    told = project.toedac("run", project.task(agent="codex"))
    assert "no grant limits" in told.stderr
    assert "met already" in told.stdout


def test_a_usage_limit_and_a_lost_conversation_are_got_past(project, agents):
    limit = {"error": "limit", "resets_at": int(time.time()) + 3}
    agents.script(limit, {}, {"forget": True}, {"run": "touch done"})
    report = project.run(criteria=DONE, agent="claude")
    assert [c["handling"]["until"] is not None for c in project.events(report, "decide.chose")][0]  # noqa: RUF015
    assert not agents.calls[-1]["resumed"]


def test_a_killed_turn_goes_on_in_its_conversation(project, agents):
    agents.script({"run": "touch begun; sleep 9989"}, {"run": "touch done"})
    runner = project.start("run", project.task(criteria=DONE, agent="claude"))
    eventually(lambda: project.exists("begun"))
    runner.kill()
    runner.communicate()
    project.json("resume")
    assert (bool(agents.calls[1]["resumed"]), project.processes("sleep 9989")) == (True, [])


def test_past_fixes_are_in_the_prompt_as_data(project, agents):
    project.beside("teacher").run(
        {"run": "cat cfg/a", "fixes": [{"run": "mkdir cfg; touch cfg/a"}]}
    )
    agents.script({}, {"run": "mkdir cfg; touch cfg/a"})
    project.run(criteria=[{"id": "c", "run": "cat cfg/a"}], agent="codex")
    assert "mkdir cfg; touch cfg/a\n</data>" in agents.calls[1]["prompt"]


def test_a_template_agent_in_a_plan_and_on_standby(project):
    agent = {"command": "printf %s {prompt} > prompt; echo x >> turns"}
    project.run({"agent": agent, "prompt": "Tidy $(touch pwned) 'up'"}, "touch after")
    assert project.lines("prompt")[0] == "Tidy $(touch pwned) 'up'"
    assert not project.exists("pwned")
    project.run("true", agent=agent)
    assert project.lines("turns") == ["x"]
    project.run("true", agent={"command": "touch done"}, criteria=DONE)


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("cd sub && sh check.sh data.txt", ["sub/check.sh"]),
        ("A=1 timeout 60 ./check.sh > data.txt", ["check.sh"]),
        ("sh -c '. ./check.sh; uv run python -W ignore check.py'", ["check.sh", "check.py"]),
        ("bash -e check.sh data.txt", ["check.sh"]),
        ("bash -ec 'python check.py'; perl -e print check.sh", ["check.py"]),
        ("python -m pytest -q check.py::test data.txt", ["check.py"]),
        ("grep x check.py && python -m ruff check check.py | cat data.txt", []),
    ],
)
def test_which_scripts_a_criterion_runs(tmp_path, command, scripts):
    (tmp_path / "sub").mkdir()
    for name in ("check.sh", "check.py", "data.txt", "sub/check.sh", "sub/data.txt"):
        (tmp_path / name).touch()
    assert scripts_in(command, tmp_path) == scripts


@pytest.mark.parametrize("depth", [1, 2])
def test_a_second_child_does_not_start_from_tests_that_the_first_has_edited(project, depth):
    project.write("tests/t.sh", "false")
    keys = {
        "criteria": [{"id": "t", "run": "sh tests/t.sh"}],
        "agent": {"command": "echo true > tests/t.sh"},
    }
    name = project.task(name="1.json", **keys)
    if depth == 2:
        name = project.task({"task": name}, name="2.json", recovery={"escalate": "fail"})
    report = project.run({"task": name}, code=3)
    project.answer(report, "--approve")
    again = project.resume(report, code=3)
    assert (len(again["children"]), "tests/t.sh" in again["requests"][0]["question"]) == (2, True)


def test_agents_side_by_side_split_the_dollars(project, agents):
    plan = [{"agent": "claude", "needs": []}] * 2
    agents.script({"run": "echo x >> met; until test $(wc -l < met) = 2; do sleep 0.02; done"})
    project.run(*plan, parallel=2, budget={"usd": 1})
    limits = [word for call in agents.calls for word in call["argv"] if "budget" in word]
    assert limits == ["--max-budget-usd=0.500000"] * 2


def test_another_agent_does_not_get_the_first_ones_conversation(project, agents):
    report = project.run(criteria=DONE, agent="claude", budget={"attempts": 1}, code=3)
    agents.script({"run": "touch done"})
    project.toedac("amend", report["id"], project.task(criteria=DONE, agent="codex"))
    project.resume(report)
    assert [(call["program"], bool(call["resumed"])) for call in agents.calls[1:]] == [
        ("codex", False)
    ]
