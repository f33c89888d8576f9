import itertools
import signal

import psutil
import pytest

from harness import attempts, eventually, finish, outcome, statuses

pytestmark = pytest.mark.slow
HANG = "test -e go || { touch begun; sleep 9997; }"


def killed_at(project, fault, *arguments):
    """Whether the runner reached the fault before it finished."""
    code = project.toedac(*arguments, code=None, TOEDAC_FAULT=fault).returncode
    return code == -signal.SIGKILL


def kill_once_begun(project, *plan, **keys):
    runner = project.start("run", project.task(*plan, **keys))
    eventually(lambda: project.exists("begun"))
    runner.kill()
    runner.communicate()
    project.write("go")


@pytest.mark.parametrize("point", ["before-commit", "committed", "released", "effect-over"])
def test_kill_9_at_every_point_then_resume(project, point):
    for number in itertools.count(1):
        work = project.beside(f"work{number}")
        work.task(
            "echo x >> a",
            {"run": "cat ok && echo x >> b", "fixes": [{"run": "touch ok"}]},
            "echo x >> c",
            criteria=[{"id": "all", "run": "cat a b c"}],
        )
        if not killed_at(work, f"{point}:{number}", "run", "task.json"):
            break
        task = work.sql("SELECT originator_id FROM toedac.events ORDER BY notification_id DESC")[0][
            0
        ]
        checked = work.sql(
            "SELECT convert_from(state, 'UTF8')::json #>> '{data,key,action}' FROM toedac.events"
            f" WHERE originator_id = '{task}' AND topic = 'check.action'"
        )
        assert work.json("resume", task)["status"] == "completed"
        runs = {name: len(work.lines(name)) for name in "abc"}
        assert all(runs[name] == 1 for (name,) in checked), (number, runs)
        # Only the one action that was in flight may have had its effect twice.
        assert 3 <= sum(runs.values()) <= (3 if point == "committed" else 4), (number, runs)
    assert number > 5


def test_resume_ends_what_is_left_and_keeps_its_output(project):
    kill_once_begun(project, "echo x >> a", f"echo so far; {HANG}")
    assert project.processes("sleep 9997")
    report = project.json("resume")
    assert (attempts(report), project.lines("a")) == ([1, 2], ["x"])
    assert project.processes("sleep 9997") == []
    assert project.evidence(report, "cut short") == b"so far\n"


@pytest.mark.parametrize(
    ("expect", "before", "runs"),
    [
        ({"file": "out", "contains": "done"}, "", 1),
        ({"file": "out"}, None, 2),
        ({"run": "test -s out"}, None, 2),
        ({"file": "out", "contains": "done"}, "done", 2),
        ({"run": "test $(wc -l < ran) = 2"}, "", 2),
    ],
)
def test_a_lost_attempt_counts_only_if_its_expect_proves_it(project, expect, before, runs):
    if before is not None:
        project.write("out", before)
    kill_once_begun(project, {"run": f"echo x >> ran; echo done > out; {HANG}", "expect": [expect]})
    project.json("resume")
    assert len(project.lines("ran")) == runs


@pytest.mark.parametrize(("word", "runs"), [("--approve", 2), ("--skip", 1)])
def test_a_lost_once_action_waits_for_a_person(project, word, runs):
    kill_once_begun(project, {"run": f"echo x >> ran; {HANG}", "once": True})
    report = project.json("resume", code=3)
    assert (report["reason"], statuses(report)) == ("approval", {"a": "unknown"})
    project.answer(report, word)
    project.resume(report)
    assert len(project.lines("ran")) == runs


def test_a_check_that_was_running_is_ended_too(project):
    kill_once_begun(project, "echo x >> a", criteria=[{"id": "slow", "run": HANG}])
    project.json("resume")
    assert (project.lines("a"), project.processes("sleep 9997")) == (["x"], [])


def test_a_crash_while_undoing_goes_on_with_the_undo(project):
    plan = [
        {"run": "true", "undo": f"{HANG}; echo a >> undone"},
        {"run": "false", "undo": "echo b >> undone"},
    ]
    kill_once_begun(project, *plan, recovery={"escalate": "fail"})
    project.json("resume", code=1)
    assert project.lines("undone") == ["b", "a"]


def test_resume_uses_the_stored_task(project):
    kill_once_begun(project, HANG, "touch stored")
    project.task("touch edited")
    project.json("resume")
    assert (project.exists("stored"), project.exists("edited")) == (True, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_pauses(project, number):
    runner = project.start("run", project.task(HANG))
    eventually(lambda: project.exists("begun"))
    runner.send_signal(number)
    finish(runner, 130)
    assert (project.latest()["status"], project.processes("sleep 9997")) == ("paused", [])
    project.write("go")
    assert outcome(project.json("resume")) == ("completed", "criteria_met")


def test_of_two_resumes_one_drives_and_the_other_says_who(project):
    project.task("echo x >> ran; until test -e go; do sleep 0.05; done")
    assert killed_at(project, "committed:1", "run", "task.json")
    runners = [project.start("resume") for _ in range(2)]
    [loser] = eventually(lambda: [runner for runner in runners if runner.poll() is not None])
    [winner] = set(runners) - {loser}
    assert f"process {winner.pid}" in finish(loser, 2).stderr
    project.write("go")
    finish(winner)
    assert project.lines("ran") == ["x"]


@pytest.mark.parametrize("fault", ["released:1", "effect-over:1", "committed:3", "before-commit:4"])
def test_a_frozen_runner_that_was_replaced_does_nothing_more(project, fault):
    project.task("echo x >> a", "echo x >> b", "echo x >> c")
    frozen = project.start(
        "run", "task.json", TOEDAC_FAULT=f"{fault}:STOP", TOEDAC_LEASE_SECONDS="1"
    )
    eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    eventually(lambda: project.toedac("resume", code=None).returncode == 0)
    before = project.latest(), [project.lines(name) for name in "abc"]
    frozen.send_signal(signal.SIGCONT)
    assert "session" in finish(frozen, 2).stderr
    assert (project.latest(), [project.lines(name) for name in "abc"]) == before
    assert before[1][1:] == [["x"], ["x"]]
