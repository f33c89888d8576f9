import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from harness import (
    PROGRAMS,
    attempts,
    eventually,
    finish,
    free_port,
    needs_chromium,
    needs_sandbox,
    outcome,
    statuses,
)
from scripted import ScriptedEndpoint

pytestmark = pytest.mark.slow


def approval(command, **more):
    return {"run": command, "approval": True, "needs": [], **more}


def test_three_approvals_answered_differently_and_in_reverse_each_reach_their_own(project):
    report = project.run(*(approval(f"touch {name}") for name in "abc"), code=3)
    assert (outcome(report), len(report["requests"])) == (("needs_input", "approval"), 3)
    for name, word in zip("cba", ("--approve", "--reject", "--approve"), strict=True):
        project.toedac("answer", project.request_for(report, f"action:{name}"), word)
    assert outcome(project.resume(report, code=1)) == ("failed", "rejected")
    assert [project.exists(name) for name in "abc"] == [True, False, True]


def test_an_approval_covers_one_exact_command_once(project):
    fixes = [{"instead": "touch other"}]
    report = project.run(
        approval("echo $WHO >> ran; false", fixes=fixes), inputs={"WHO": "me"}, code=3
    )
    assert "With WHO=me" in report["requests"][0]["question"]
    assert "not about a failure" in project.answer(report, "--fix", "x", code=2).stderr
    project.answer(report, "--approve")
    again = project.resume(report, code=3)
    assert "needs your approval: touch other" in again["requests"][0]["question"]
    assert (project.lines("ran"), project.exists("other")) == (["me"], False)


def test_an_approval_does_not_carry_over_to_an_amended_command(project):
    report = project.run(approval("touch harmless"), code=3)
    project.answer(report, "--approve")
    project.toedac("amend", report["id"], project.task(approval("touch other")))
    assert "touch other" in project.resume(report, code=3)["requests"][0]["question"]
    assert not project.exists("other")


def test_amending_makes_a_new_target_version_and_keeps_finished_work(project):
    project.task(
        "echo $N >> a",
        "echo x >> b",
        {"run": "true", "undo": "touch undone"},
        inputs={"N": 1},
        criteria=[{"id": "c", "file": "never"}],
    )
    report = project.json("run", "task.json", "--set", "N=2", code=4)
    changed = project.task(
        "echo $N >> a",
        "echo $N >> b",
        {"id": "new", "run": "touch made"},
        inputs={"N": 1},
        criteria=[{"id": "c", "file": "made"}],
    )
    assert project.json("amend", report["id"], changed)["status"] == "pending"
    assert not project.exists("made")
    done = project.resume(report)
    assert (project.lines("a"), project.lines("b")) == (["2"], ["x", "2"])
    assert [event["target_version"] for event in project.events(done, "target.fixed")] == [1, 2]
    assert "final" in project.toedac("amend", report["id"], changed, code=2).stderr


def test_amending_runs_again_what_needs_a_changed_action_and_asks_for_once(project):
    def plan(rows):
        return (
            f"echo {rows} > rows",
            {"run": "cat rows >> totals", "needs": ["new"] if rows == 2 else ["a"]},
            {"run": "cat rows >> sent", "once": True},
            {"run": "echo x >> apart", "needs": []},
            *[{"id": "new", "run": "true", "needs": ["a"]}] * (rows == 2),
        )

    report = project.run(*plan(1), criteria=[{"id": "c", "file": "never"}], code=4)
    project.toedac("amend", report["id"], project.task(*plan(2)))
    report = project.resume(report, code=3)
    assert "c is marked `once` and has run before" in report["requests"][0]["question"]
    assert (project.lines("totals"), project.lines("sent")) == (["1", "2"], ["1"])
    project.answer(report, "--approve")
    project.resume(report)
    assert (project.lines("sent"), project.lines("apart")) == (["1", "2"], ["x"])


def test_amending_retries_what_failed_and_does_not_whitewash_a_protected_change(project):
    project.write("kept", "old")
    target = {"protect": ["kept"]}
    report = project.run("echo new > kept", "false", target=target, code=3)
    project.toedac("amend", report["id"], project.task("echo new > kept", "true", target=target))
    assert project.inbox() == []
    assert project.resume(report, code=4)["protected_changes"] == ["kept (changed)"]
    project.toedac("amend", report["id"], project.task("echo new > kept", "true"))
    assert attempts(project.resume(report)) == [1, 2]


def test_a_running_task_is_paused_before_it_is_amended(project):
    runner = project.start("run", project.task("touch begun; sleep 9987"))
    eventually(lambda: project.exists("begun"))
    task = project.latest()["id"]
    assert (
        f"process {runner.pid}"
        in project.toedac("amend", task, project.task("true"), code=2).stderr
    )
    project.toedac("pause", task)
    finish(runner, 130)
    project.toedac("amend", task, "task.json")
    assert project.json("resume")["status"] == "completed"


def test_the_plan_and_the_result_are_milestones(project):
    with ScriptedEndpoint({"actions": [{"id": "a", "run": "touch made"}]}) as endpoint:
        keys = {"reasoner": endpoint.spec, "criteria": [{"id": "c", "file": "made"}]}
        report = project.run(review=["plan", "result"], code=3, **keys)
    assert "a (beyond the grant): touch made" in report["requests"][0]["question"]
    assert not project.exists("made")
    project.answer(report, "--approve")
    report = project.resume(report, code=3)
    assert (report["requests"][0]["kind"], report["missing_evidence"]) == ("acceptance", [])
    project.answer(report, "--approve")
    (project.folder / "made").unlink()
    project.toedac("resume", report["id"], code=3)  # An acceptance cannot overrule a machine check.
    assert project.show(report["id"])["missing_evidence"] == ["c"]


@pytest.mark.parametrize(("word", "code"), [("--approve", 0), ("--reject", 1)])
def test_a_human_criterion_is_asked_last_with_its_evidence(project, word, code):
    criteria = [{"id": "looks", "file": "page", "human": "Readable?"}, {"id": "go", "file": "go"}]
    report = project.run("echo x > page", criteria=criteria, review=["result"], code=4)
    project.write("go")
    report = project.resume(report, code=3)
    assert (report["missing_evidence"], len(report["requests"][0]["evidence"])) == (["looks"], 1)
    project.answer(report, "--approve")
    report = project.resume(report, code=3)
    project.answer(report, word)
    project.resume(report, code=code)


@needs_chromium
def test_a_screenshot_is_shown_to_a_person(project):
    criteria = [{"id": "looks", "screenshot": "page.html", "human": "Readable?"}]
    report = project.run("echo '<h1>Hi</h1>' > page.html", criteria=criteria, code=3)
    assert project.evidence(report, ".png").startswith(b"\x89PNG")


def test_a_task_that_never_waits_fails_at_an_approval(project):
    report = project.run(approval("touch x"), recovery={"escalate": "fail"}, code=1)
    assert (report["reason"], statuses(report)) == ("approval", {"a": "skipped"})


def test_the_owner_is_told_once_of_each_request_a_childs_too(project):
    project.task("cat '$(touch pwned)'", name="child.json")
    plan = [approval("true"), {"task": "child.json", "needs": []}]
    report = project.run(*plan, notify={"run": "cat >> told"}, code=3)
    project.toedac("answer", project.request_for(report, "action:a"), "--approve")
    project.resume(report, code=3)
    told = [json.loads(line) for line in project.lines("told")]
    assert [notice["id"] for notice in told] == [request["id"] for request in report["requests"]]
    assert not project.exists("pwned")


def test_a_notice_is_posted_and_one_that_fails_loses_nothing(project):
    with ScriptedEndpoint({}) as hook:
        report = project.run("false", notify=hook.spec, code=3)
    assert hook.calls[0].body["id"] == report["requests"][0]["id"]
    report = project.run("false", notify=hook.spec, code=3)
    assert "refused" in project.events(report, "request.notified")[0]["error"]


def test_on_a_terminal_run_asks_in_place(project):
    project.task(approval("cat ok"), "false")
    ours, theirs = pty.openpty()
    os.write(ours, b"what\ny\nf\ntouch ok\n\n")
    command, env = [PROGRAMS / "toedac", "run", "task.json"], project.env | {"TERM": "xterm"}
    runner = subprocess.Popen(command, cwd=project.folder, env=env, stdin=theirs, stdout=theirs)
    os.set_blocking(ours, False)

    def drained():
        with suppress(BlockingIOError):
            os.read(ours, 1 << 16)
        return runner.poll() is not None

    eventually(drained)
    assert runner.returncode == 3
    assert statuses(project.show(project.latest()["id"])) == {
        "a": "succeeded",
        "b": "failed",
    }


@needs_sandbox
def test_in_the_sandbox_a_command_cannot_escape_reach_the_database_or_answer(project, tmp_path):
    url, outside = project.env["TOEDAC_DATABASE_URL"], tmp_path / "outside"
    outside.mkdir()
    waiting = project.beside("other").run(approval("true"), code=3)
    request = waiting["requests"][0]["id"]
    tries = {
        "write": f"touch {outside}/x",
        "connect": f"python -c 'import psycopg, sys; psycopg.connect(sys.argv[1])' '{url}'",
        "answer": f"TOEDAC_DATABASE_URL='{url}' toedac answer {request} --approve",
    }
    plan = [f"({command}) 2>&1; echo {name} $? >> codes" for name, command in tries.items()]
    report = project.json("run", project.task(*plan), "--sandbox")
    assert project.lines("codes") == ["write 1", "connect 1", "answer 5"]
    assert b"OperationalError" in project.evidence(report, "b, attempt")
    assert (list(outside.iterdir()), len(project.inbox())) == ([], 1)
    project.write("codes")
    project.run(*plan)  # The same commands do work outside it.
    assert project.lines("codes") == ["write 0", "connect 0", "answer 0"]


@needs_sandbox
def test_a_sandboxed_family_shares_its_services_and_an_acceptance_survives_their_restart(project):
    up = {"http": "http://127.0.0.1:${PORT}/", "within": "1m"}
    serve = {"run": "python -m http.server $PORT --bind 127.0.0.1", "service": True, "expect": [up]}
    project.task(name="child.json", criteria=[{"id": "up", **up}])
    keys = {"inputs": {"PORT": free_port()}, "grant": {"sandbox": True}, "review": ["result"]}
    report = project.run(serve, {"task": "child.json", "with": {"PORT": "${PORT}"}}, code=3, **keys)
    assert project.processes("http.server") == []
    project.answer(report, "--approve")
    assert attempts(project.resume(report)) == [2, 1]


def test_a_missing_sandbox_is_an_error_not_a_fallback(project):
    refused = project.toedac(
        "run", project.task("touch ran"), "--sandbox", code=5, PATH=str(PROGRAMS)
    )
    assert ("bubblewrap" in refused.stderr, project.exists("ran"), project.tasks()) == (
        True,
        False,
        [],
    )


def test_an_approval_lapses_when_a_variable_that_it_showed_changes(project):
    pick = approval('echo WHERE=prod > "$TOEDAC_OUTPUT"', outputs=["WHERE"])
    report = project.run(pick, approval("touch $WHERE"), inputs={"WHERE": "staging"}, code=3)
    for request in report["requests"]:
        project.toedac("answer", request["id"], "--approve")
    report = project.resume(report, code=3)
    assert ("With WHERE=prod" in report["requests"][0]["question"], project.exists("prod")) == (
        True,
        False,
    )
    project.answer(report, "--approve")
    assert project.resume(report)["status"] == "completed"


def test_an_acceptance_lapses_when_the_accepted_file_changes(project):
    report = project.run(
        "echo good > r", criteria=[{"id": "r", "file": "r", "human": "Good?"}], code=3
    )
    project.answer(report, "--approve")
    project.write("r", "something else")
    again = project.resume(report, code=3)
    assert again["requests"][0]["evidence"] != report["requests"][0]["evidence"]


def test_amend_names_what_the_target_loses(project):
    report = project.json(
        "run", project.task("true"), "--protect", "data", "--check", "false", code=4
    )
    assert (
        "criterion check, protect data" in project.toedac("amend", report["id"], "task.json").stderr
    )


@needs_sandbox
def test_a_function_of_a_sandboxed_task_runs_inside(project, tmp_path):
    project.write("hooks.py", "def f(path):\n    open(path, 'w')\n    return {'N': 'a\\nb'}")
    paths = ("inside", str(tmp_path / "outside"))
    plan = [{"call": "hooks:f", "with": {"path": path}, "outputs": ["N"]} for path in paths]
    report = project.run(*plan, grant={"sandbox": True}, code=None)
    assert (report["variables"], project.exists("inside")) == ({"N": "a\nb"}, True)
    assert not (tmp_path / "outside").exists()
