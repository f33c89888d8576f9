"""One look tells tasks apart, and the command beside each moves it on."""

import asyncio
import shlex
import sys
from datetime import UTC, datetime, timedelta

import pytest

from harness import PASSES, eventually, finish
from toedac import AsyncClient, BadInput, Refused
from toedac.domain import commands as cmd
from toedac.domain.work import ENGINE, Process
from toedac.engine.session.journal import Journal

FAILS = {"recovery": {"escalate": "fail"}}
ASKS = {"run": "true", "approval": True}


def run(project, *plan, thread=None, **keys):
    return project.client().run(project.folder / project.task(*plan, **keys), thread=thread)


def needs(project):
    return {need.task: need for need in project.client().status().needs_you}


def follow(project, task):
    """Runs the task's `next`, and returns its entry after that."""
    program, *arguments = shlex.split(needs(project)[task].next)
    assert program == "toedac"
    assert project.toedac(*arguments, code=None).returncode in (0, 3, 4)
    return needs(project).get(task)


@pytest.mark.slow
def test_four_agents_are_told_apart_and_each_next_moves_one_on(project):
    agents = {
        "succeeds": "touch done",
        "stalls": r"seq 900; printf 'Which \033[31mlogo\a? %s\n' $TOKEN",
        "deletes": "rm test.sh; touch done",
        "killed": "test -e once || { touch once; kill -9 $PPID; }; touch done",
    }
    started = []
    for name, command in agents.items():
        place = project.beside(name)
        place.write("test.sh", "test -e done")
        keys = {"agent": {"command": command}, "secrets": ["TOKEN"]}
        task = place.task(goal=name, criteria=[{"id": "tests", "run": "sh test.sh"}], **keys)
        started.append(place.start("run", task, TOKEN="a-secret-of-the-test"))
    assert [finish(each, None).returncode for each in started] == [0, 3, 4, -9]
    project.env["TOKEN"] = "a-secret-of-the-test"

    seen = project.json("status")
    assert list(seen) == ["needs_you", "running", "finished"]
    killed, stalls, deletes = seen["needs_you"]
    assert [each["goal"] for each in seen["needs_you"]] == ["killed", "stalls", "deletes"]
    assert "runner is dead" in killed["why"]
    assert "test.sh (deleted)" in deletes["why"]
    [request] = project.inbox()
    for text in (stalls["why"], request["question"]):
        assert r"900 Which logo\x07? [masked:" in text
        assert len(text) < 700
    [done] = seen["finished"]
    assert (done["goal"], done["changes"]["added"], seen["running"]) == ("succeeds", ["done"], [])
    told = project.toedac("status").stdout
    assert all(each["next"] in told for each in seen["needs_you"])
    assert "added done" in told
    assert [(t["goal"], t["status"]) for t in project.tasks() if t["runner_dead"]] == [
        ("killed", "running")
    ]
    assert "runner is dead" in project.toedac("show", killed["task"]).stdout
    assert "may still be at work" in project.toedac("continue", killed["task"], "g", code=2).stderr

    assert follow(project, killed["task"]) is None
    assert "put them back" in follow(project, deletes["task"]).why
    assert follow(project, deletes["task"]) is None
    project.beside("stalls").write("done")
    assert follow(project, stalls["task"]) is None
    assert [each.status for each in project.client().status().finished] == ["completed"] * 4


@pytest.mark.slow
def test_the_next_of_every_other_kind_moves_it_on(project):
    client = project.client()
    answered = run(project, {"task": project.task(ASKS, name="child.json")})
    [asking] = needs(project).values()
    assert (asking.task, asking.request) == (answered.id, answered.requests[0].id)
    assert f"in child {answered.children[0][:8]}, a needs your approval" in asking.why
    client.answer(asking.request, "approve")
    undone = client.cancel(run(project, {"run": "true", "undo": "false"}, ASKS).id)
    unproven = run(project, "true", criteria=[{"id": "logo", "file": "logo.svg"}])
    failed = run(project, "echo 'permission denied'; false", **FAILS)
    queued = client.submit(project.folder / project.task("true", name="queued.json"), queue="q")
    paused = client.pause(client.create(project.folder / project.task("true")).id)
    kinds = {
        undone.id: "failed_undo",
        unproven.id: "unproven",
        answered.id: "answered",
        failed.id: "failed",
        queued.id: "no_worker",
        paused.id: "paused",
    }
    assert [(task, need.kind) for task, need in needs(project).items()] == list(kinds.items())

    assert "checked 2 times" in follow(project, unproven.id).why
    assert [follow(project, task) for task in kinds] == [None] * len(kinds)
    assert {client.show(each.id).status for each in (answered, queued, paused)} == {"completed"}


def test_a_task_that_completes_by_deleting_one_of_the_tests_needs_the_owner(project):
    case = "import unittest\nclass Case(unittest.TestCase):\n    def test(self): assert {}\n"
    project.write("test_cart.py", case.format(False))
    project.write("test_home.py", case.format(True))
    criteria = [{"id": "tests", "run": f"{sys.executable} -B -m unittest"}]
    done = run(project, criteria=criteria, agent={"command": "rm test_cart.py"})
    [need] = project.client().status(since="0s").needs_you
    assert (need.status, need.next) == ("completed", f"toedac dismiss {done.id[:8]}")
    assert "deleted test_cart.py" in need.why
    project.client().revert(done.id)
    assert needs(project) == {}


def test_a_dismissal_lasts_until_there_is_news_and_nothing_ages_out(project):
    client = project.client()
    unproven = run(project, "true", criteria=[{"id": "logo", "file": "logo.svg"}])
    done = run(project, "true")
    later = client.status(since=datetime.now(UTC) + timedelta(days=9))
    assert ([need.task for need in later.needs_you], later.finished) == ([unproven.id], [])
    with pytest.raises(BadInput, match="since takes a time"):
        client.status(since="soon")
    with pytest.raises(Refused, match="needs nothing of you, so nothing was dismissed"):
        client.dismiss(unproven.id, done.id)

    async def twice():
        async with AsyncClient(database_url=project.env["TOEDAC_DATABASE_URL"]) as awaited:
            return [(await awaited.dismiss(unproven.id[:8]))[0].new for _ in range(2)]

    assert asyncio.run(twice()) == [True, False]
    assert needs(project) == {}
    client.resume(unproven.id)
    assert list(needs(project)) == [unproven.id]


def test_a_failure_is_old_news_once_a_later_task_of_its_thread_completes(project):
    first = run(project, "true")
    failed = run(project, "echo 'permission denied'; false", thread=first.thread, **FAILS)
    assert "permission denied" in needs(project)[failed.id].why
    run(project, "true", thread=first.thread)
    assert needs(project) == {}
    assert failed.id in [each.task for each in project.client().status().finished]


def test_a_runner_on_another_machine_lives_as_long_as_its_lease(project, log):
    client = project.client()
    task = {"target": {"goal": "Far away", "criteria": PASSES}, "plan": [{"id": "a", "run": ":"}]}
    task = client.create(task, workspace=project.folder).id
    assert [each.why for each in client.status().running] == ["starting"]
    runner = Process(host="elsewhere/1", pid=1, started=1.0, mark="far")
    log.leases.renew(runner.mark, 600)
    Journal(log, log.load(task), ENGINE).commit(cmd.StartSession(runner, 0, False))
    assert ([each.task for each in client.status().running], needs(project)) == ([task], {})

    log.leases.renew(runner.mark, 0)
    assert needs(project)[task].why == "its runner is dead (process 1 on elsewhere)"
    assert (client.show(task).runner_dead, client.show(task, at=2).runner_dead) == (True, False)
    project.folder.rmdir()
    assert needs(project)[task].next == f"toedac dismiss {task[:8]}"


@pytest.mark.slow
def test_of_commands_only_the_latest_unseen_failure_and_the_dead_need_the_owner(project):
    for _ in range(2):
        project.toedac("exec", "--", "cat", "notes", code=1)
    assert list(needs(project)) == [project.latest()["id"]]
    project.write("notes")
    project.toedac("exec", "--", "cat", "notes")
    told = project.toedac("status").stdout
    assert "Nothing needs you" in told
    assert "1 passed, 2 failed" in told
    assert (len(project.client().status().finished), project.json("threads")) == (3, [])

    waiting = project.start("exec", "--", "sleep", "600")
    eventually(lambda: [each for each in project.client().status().running if "(act)" in each.why])
    waiting.kill()
    [task] = eventually(lambda: needs(project))
    assert needs(project)[task].next == f"toedac cancel {task[:8]}"
    assert follow(project, task) is None
