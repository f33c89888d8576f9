import json
import shutil
import signal

import psutil
import pytest

from harness import attempts, eventually, finish, outcome, statuses
from serving import serving

pytestmark = pytest.mark.slow
HANG = "echo x >> begun; until test -e go; do sleep 0.05; done"
CHILD = {"target": {"goal": "Be a child", "criteria": [{"id": "ok", "run": "true"}]}}


def submit(project, *plan, options=(), **keys):
    return project.json("submit", project.task(*plan, **keys), *options)


def work(project, *options, **env):
    return project.json("worker", "--until-idle", *options, **env)["sessions"]


def show(project, report):
    return project.show(report["id"])


def reaches(project, report, status):
    return eventually(lambda: (now := show(project, report))["status"] == status and now)


def stop(worker):
    worker.terminate()
    return finish(worker)


def runner_of(project, report):
    return psutil.Process(project.events(report, "session.started")[-1]["runner"]["pid"])


def test_a_worker_takes_only_what_was_submitted_to_its_queues(project):
    task = submit(project, "echo $WHO >> ran", options=["--set", "WHO=me"])
    assert (outcome(task), task["queue"], project.exists("ran")) == (
        ("pending", "queued"),
        "default",
        False,
    )
    other = submit(project, "touch gpu", options=["--queue", "gpu"])
    project.toedac("run", project.task("touch crashed"), code=-9, TOEDAC_FAULT="committed:1")
    assert work(project) == {"completed": 1}
    assert (project.lines("ran"), project.exists("crashed")) == (["me"], False)
    assert show(project, other)["status"] == "pending"
    assert work(project, "--queue", "gpu") == {"completed": 1}
    assert project.sql("SELECT count(*) FROM toedac.workers") == [(0,)]


def test_what_cannot_be_submitted_is_refused_and_stores_nothing(project):
    project.task("true")
    for arguments, cause in [
        (["submit", "task.json", "--queue", "@a b"], "cannot name a queue"),
        (["worker", "--queue", ""], "cannot name a queue"),
        (["worker", "--concurrency", "0"], "concurrency"),
        (["submit", "nothing"], "no task file"),
        (["submit", "Do it", "--check", "true", "--agent", "outside"], "no worker can"),
    ]:
        assert cause in project.toedac(*arguments, code=2).stderr
    assert project.tasks() == []


def test_an_imported_task_is_left_alone(project, other_database):
    task = submit(project, "touch ran")
    project.toedac("export", task["id"], "out")
    project.toedac("import", "out", TOEDAC_DATABASE_URL=other_database)
    assert work(project, TOEDAC_DATABASE_URL=other_database) == {}
    assert not project.exists("ran")


def test_a_backup_keeps_the_queue(project, other_database):
    task = submit(project, {"run": "touch ran", "approval": True})
    assert work(project) == {"needs_input": 1}
    project.answer(show(project, task), "--approve")
    project.toedac("db", "backup", "../backup")
    project.toedac("db", "restore", "../backup", TOEDAC_DATABASE_URL=other_database)
    assert work(project, TOEDAC_DATABASE_URL=other_database) == {"completed": 1}


def test_workers_that_start_together_share_the_tasks_and_run_each_once(project):
    for _ in range(6):
        submit(project, f"echo $TOEDAC_TASK >> ran; {HANG}")
    workers = [project.start("worker", "--until-idle", "--concurrency=2") for _ in range(3)]
    eventually(lambda: len(project.lines("begun")) == 6)
    project.write("go")
    assert all("2 completed" in finish(worker).stdout for worker in workers)
    assert len(set(project.lines("ran"))) == len(project.lines("ran")) == 6


def test_calls_side_by_side_keep_their_own_folder_and_variables(project):
    source = """
        import os, pathlib, time
        def meet():
            pathlib.Path("../here-" + os.environ["WHO"]).touch()
            while len(list(pathlib.Path("..").glob("here-*"))) < 2:
                time.sleep(0.02)
            pathlib.Path("who").write_text(os.environ["WHO"])
    """
    places = {name: project.beside(name) for name in ("one", "two")}
    for name, place in places.items():
        place.write("hooks.py", source)
        submit(place, {"call": "hooks:meet"}, inputs={"WHO": name})
    assert work(project, "--concurrency", "2") == {"completed": 2}
    assert [place.lines("who") for place in places.values()] == [["one"], ["two"]]


def test_a_waiting_task_holds_no_worker_and_its_family_wakes_it(project):
    child = CHILD | {"plan": [{"id": "ask", "run": "echo x >> ran", "approval": True}]}
    answered, cancelled, by_hand = (submit(project, {"task": child}) for _ in range(3))
    worker = project.start("worker")
    reaches(project, submit(project, "true"), "completed")
    project.answer(reaches(project, answered, "needs_input"), "--approve")
    reaches(project, answered, "completed")

    project.toedac("cancel", reaches(project, cancelled, "needs_input")["children"][0])
    eventually(
        lambda: [r["task"] for r in show(project, cancelled)["requests"]] == [cancelled["id"]]
    )

    project.answer(reaches(project, by_hand, "needs_input"), "--reject")
    eventually(lambda: show(project, by_hand)["session"] == 2)
    stop(worker)
    assert project.lines("ran") == ["x"]


def test_a_rate_limit_frees_the_worker_until_its_reset(project):
    limited = "test -e other || { echo 'HTTP 429: rate limit. Retry-After: 3'; exit 1; }"
    task = submit(project, {"task": CHILD | {"plan": [{"id": "ask", "run": limited}]}})
    submit(project, "touch other")
    assert work(project) == {"sleeping": 1, "completed": 2}
    timeline = project.timeline(task["id"])
    [slept] = [event for event in timeline if event["type"] == "task.suspended"]
    woken = [event for event in timeline if event["type"] == "session.started"][1]
    assert woken["at"] >= slept["data"]["until"]


def test_a_paused_task_stays_paused_until_it_is_submitted_again(project):
    waiting = submit(project, {"run": "touch waited", "approval": True})
    running = submit(project, HANG)
    queued = submit(project, "touch queued")
    assert project.json("pause", queued["id"])["status"] == "paused"
    worker = project.start("worker", "--until-idle")
    eventually(lambda: project.exists("begun"))
    project.toedac("pause", waiting["id"])
    project.answer(show(project, waiting), "--approve")
    project.toedac("amend", queued["id"], project.task("touch queued", goal="Amended"))
    project.toedac("pause", running["id"])
    finish(worker)
    assert [task["status"] for task in project.tasks()] == ["paused"] * 3
    assert not (project.exists("waited") or project.exists("queued"))
    project.write("go")
    for task in (waiting, running, queued):
        assert project.json("submit", task["id"][:8])["status"] == "pending"
    assert work(project) == {"completed": 3}


def test_a_pause_outlasts_the_runner_that_was_asked(project):
    task = submit(project, HANG)
    worker = project.start("worker", "--until-idle")
    eventually(lambda: project.exists("begun"))
    (runner := runner_of(project, task)).suspend()
    pausing = project.start("pause", task["id"])
    eventually(lambda: project.events(task, "task.pause_requested"))
    pausing.kill()
    pausing.communicate()
    runner.kill()
    finish(worker)
    assert (show(project, task)["status"], project.lines("begun")) == ("paused", ["x"])


def test_one_signal_drains_and_a_second_hands_back(project):
    first, second = submit(project, HANG, "touch drained"), submit(project, f"rm go; {HANG}")
    worker = project.start("worker")
    eventually(lambda: project.exists("begun"))
    worker.terminate()
    eventually(lambda: project.sql("SELECT FROM toedac.workers") in ([], None))
    project.write("go")
    finish(worker)
    assert [show(project, task)["status"] for task in (first, second)] == ["completed", "pending"]

    worker = project.start("worker")
    eventually(lambda: len(project.lines("begun")) == 2)
    worker.terminate()
    worker.send_signal(signal.SIGINT)
    finish(worker)
    report = show(project, second)
    assert (outcome(report), statuses(report)) == (("pending", "queued"), {"a": "unknown"})
    assert project.processes() == []


def test_a_killed_workers_task_is_taken_over_at_once_on_its_machine(project):
    task = submit(project, "echo x >> a", HANG)
    worker = project.start("worker", TOEDAC_LEASE_SECONDS="1h")
    eventually(lambda: project.exists("begun"))
    eventually(lambda: project.sql("SELECT 1 FROM toedac.swept WHERE runner IS NOT NULL"))
    worker.kill()
    worker.communicate()
    project.write("go")
    assert work(project) == {"completed": 1}
    assert (project.lines("a"), attempts(show(project, task))) == (["x"], [1, 2])


def test_a_frozen_worker_is_replaced_and_records_nothing_when_it_thaws(project):
    task = submit(project, HANG, "echo x >> b")
    worker = project.start("worker", TOEDAC_LEASE_SECONDS="1")
    eventually(lambda: project.exists("begun"))
    frozen = [psutil.Process(worker.pid), runner_of(project, task)]
    for process in frozen:
        process.suspend()
    project.write("go")
    assert work(project, TOEDAC_LEASE_SECONDS="1") == {"completed": 1}
    before = show(project, task)
    for process in frozen:
        process.resume()
    reaches(project, submit(project, "true"), "completed")
    assert "left: session" in stop(worker).stdout
    assert (show(project, task), project.lines("b")) == (before, ["x"])


def test_a_task_whose_workspace_is_gone_asks_its_owner_once(project):
    place = project.beside("place")
    told = project.folder / "told"
    task = submit(place, "touch ran", notify={"run": f"cat >> {told}"})
    of_stops = {"run": f"cat >> {told}-stop", "on": ["stop"]}
    failing = submit(place, "true", recovery={"escalate": "fail"}, notify=of_stops)
    shutil.rmtree(place.folder)
    work(project)
    report = show(project, task)
    assert (outcome(report), report["session"]) == (("needs_input", "no_worker"), 1)
    assert "is gone" in json.loads(told.read_text())["question"]
    assert outcome(show(project, failing)) == ("failed", "no_worker")
    assert [json.loads(line)["status"] for line in project.lines("told-stop")] == ["failed"]
    assert work(project) == {}
    place.folder.mkdir()
    project.answer(report, "--approve")
    assert work(project) == {"completed": 1}


def test_a_worker_that_lacks_a_secret_passes_the_task_to_one_that_has_it(project):
    able = project.start("worker", KEY="the-secret-value")
    submit(project, HANG)
    eventually(lambda: project.exists("begun"))
    task = submit(project, "echo $KEY > key; echo $KEY", secrets=["KEY"])
    unable = project.start("worker")
    eventually(
        lambda: project.sql("SELECT 1 FROM toedac.procrastinate_jobs WHERE queue_name ~ '@'")
    )
    project.write("go")
    assert reaches(project, task, "completed")["session"] == 1
    stop(able)
    assert project.lines("key") == ["the-secret-value"]
    assert b"the-secret-value" not in project.stored_bytes()

    task = submit(project, "true", secrets=["KEY"])
    [request] = reaches(project, task, "needs_input")["requests"]
    assert "needs the secret KEY" in request["question"]
    project.toedac("answer", request["id"], "--reject")
    assert show(project, task)["status"] == "failed"
    stop(unable)


@pytest.mark.parametrize(
    ("action", "reason", "cause"),
    [
        ({"call": "hooks:crash"}, "no_recovery", "SIGABRT"),
        ({"run": "kill -9 $PPID"}, "no_worker", "died, 5 times"),
    ],
)
def test_an_action_that_kills_its_runner_ends_in_a_request(project, action, reason, cause):
    project.write("hooks.py", "import os\ndef crash(): os.abort()")
    task = submit(project, action)
    submit(project, "true")
    assert work(project) == {"needs_input": 1, "completed": 1}
    [request] = show(project, task)["requests"]
    assert (request["reason"], cause in request["question"]) == (reason, True)


def test_runners_may_die_often_while_the_task_gets_on(project):
    submit(project, *["test $TOEDAC_ATTEMPT = 2 || kill -9 $PPID"] * 7)
    assert work(project) == {"completed": 1}


def test_a_stored_task_takes_no_criteria(project):
    task = submit(project, "true")
    refused = project.toedac("submit", task["id"], "--check", "true", code=2)
    assert "takes only --queue" in refused.stderr
    assert len(project.tasks()) == 1


def test_an_amended_task_does_not_sleep_out_the_old_rate_limit(project):
    task = submit(project, "echo 'HTTP 429: rate limit. Retry-After: 3600'; exit 1")
    worker = project.start("worker")
    reaches(project, task, "sleeping")
    project.toedac("amend", task["id"], project.task("true"))
    reaches(project, task, "completed")
    stop(worker)


@pytest.mark.parametrize("here", [{}, {"KEY": "another-value"}])
def test_a_cancel_leaves_the_undo_to_a_worker(project, here):
    plan = [{"run": "true", "undo": "echo $KEY > undone"}, {"run": "true", "approval": True}]
    task = submit(project, *plan, secrets=["KEY"])
    worker = project.start("worker", KEY="the-secret-value")
    reaches(project, task, "needs_input")
    assert project.json("cancel", task["id"], **here)["status"] == "cancelled"
    stop(worker)
    assert project.lines("undone") == ["the-secret-value"]


def test_the_http_api_submits_and_its_answer_wakes_a_worker(project):
    task = CHILD | {"plan": [{"id": "a", "run": "touch ran", "approval": True}]}
    new = {"task": task, "workspace": str(project.folder)}
    with serving(project) as served:
        api = served.api("owner")
        assert api.post("/tasks", json=new | {"queue": ""}).status_code in (400, 422)
        report = api.post("/tasks", json=new | {"queue": "default"}).json()
        assert api.post(f"/tasks/{report['id']}/pause").json()["status"] == "paused"
        assert api.post(f"/tasks/{report['id']}/resume").json()["reason"] == "queued"
        assert work(project) == {"needs_input": 1}
        [request] = api.get("/requests").json()["items"]
        api.post(f"/requests/{request['id']}/answer", json={"verdict": "approve"})
    assert (work(project), project.exists("ran")) == ({"completed": 1}, True)


def test_a_worker_that_can_start_no_runner_says_so_and_leaves_the_task(project):
    worker = project.start("worker")
    [forker] = eventually(lambda: psutil.Process(worker.pid).children())
    forker.kill()
    task = submit(project, "true")
    assert "start the worker again" in finish(worker, 5).stderr
    assert show(project, task)["status"] == "pending"
