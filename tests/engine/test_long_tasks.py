"""What a task costs as it grows, in bytes and in events read. Nothing here is timed."""

from contextlib import closing

import pytest

from harness import attempts, eventually, finish
from scripted import ScriptedModel, plan, rate_limit
from stories import ENGINE, MET
from toedac.app import App
from toedac.domain import commands as cmd
from toedac.engine.session.journal import Journal
from toedac.service import Service
from toedac.storage.log import SNAPSHOT_EVERY

pytestmark = pytest.mark.slow
WORK = """
    import os

    def noise():
        print(os.urandom(512).hex())
"""
# The rows' own bytes, since the size of the files depends on when autovacuum came by.
STORED = """
    SELECT (SELECT sum(length(state)) FROM toedac.events)
         + (SELECT sum(length(content)) FROM toedac.blobs)
         + (SELECT coalesce(sum(length(state)), 0) FROM toedac.snapshots)
         + (SELECT sum(length(t::text)) FROM toedac.timeline t)
"""


def test_twice_the_steps_take_about_twice_the_storage(project):
    def stored():
        project.json("db", "refresh")
        return int(project.sql(STORED)[0][0])

    project.write("work.py", WORK)
    sizes = []
    for steps in (10, 600, 1200):
        report = project.run(*({"id": f"n{n}", "call": "work:noise"} for n in range(steps)))
        sizes.append(stored())
    once, twice = sizes[1] - sizes[0], sizes[2] - sizes[1]
    assert 1.8 < twice / once < 2.2
    assert 1024 < twice / 1200 < 8000
    assert project.show(report["id"]) == report


def go_round(log, task, events):
    """Carry on a killed runner's session, without running anything."""
    journal = Journal(log, log.load(task), ENGINE)
    journal.epoch = journal.state.epoch
    while journal.state.version < events:
        key = journal.state.open["action:a"].started.key
        journal.issue(cmd.FinishAttempt(key, 0.0, None))
        journal.issue(cmd.CheckAction(key))
        journal.issue(cmd.Measure("a", key.round, MET))
        journal.issue(cmd.StartAttempt(journal.state.next_key(journal.state.action("a"))))
        if key.round % 20 == 0:
            journal.commit()
    journal.commit()


def test_a_long_task_resumes_from_its_latest_snapshot(project, log, monkeypatch):
    stop = {"metric": {"run": "echo 1"}, "plateau": {"min_gain": 0.5}}
    file = project.task(
        {"call": "os:getpid", "stop": stop},
        criteria=[{"id": "done", "file": "done"}],
        budget={"rounds": 20_000},
    )
    project.toedac("run", file, code=-9, TOEDAC_FAULT="released:1")
    task = project.latest()["id"]
    go_round(log, task, 6_300)
    project.write("done")

    where = {"home": project.env["TOEDAC_HOME"], "database_url": project.env["TOEDAC_DATABASE_URL"]}
    with closing(App(embedding_model="none", **where)) as app:
        read, decode = [], app.log.mapper.decode
        monkeypatch.setattr(app.log.mapper, "decode", lambda row: read.append(row) or decode(row))
        report = Service(app).tasks.resume_here(task)
        assert (report.status, report.version > 6_300) == ("completed", True)
        assert 0 < len(read) < 2 * SNAPSHOT_EVERY

        read.clear()
        assert app.log.load(task, 2_999).state.version == 2_999
        assert 0 < len(read) < 2 * SNAPSHOT_EVERY
    [(smallest, largest)] = project.sql(
        "SELECT min(length(state)), max(length(state)) FROM toedac.snapshots"
    )
    assert largest < 1.5 * smallest


def test_waiting_for_an_answer_calls_no_model(project):
    with ScriptedModel(plan=plan("touch out")) as model:
        report = project.run(criteria=[{"id": "out", "file": "out"}], reasoner=model.spec, code=3)
        calls = len(model.calls)
        for _ in range(3):
            assert project.resume(report, code=3) == report
        assert len(model.calls) == calls > 0
    assert attempts(report) == [0]


def test_a_sleeping_runner_appends_nothing_and_calls_no_model(project):
    def heartbeat():
        return project.sql("SELECT max(expires) FROM toedac.leases")

    with ScriptedModel(plan=rate_limit(7200)) as model:
        file = project.task(criteria=[{"id": "out", "file": "out"}], reasoner=model.spec)
        runner = project.start("run", file, TOEDAC_LEASE_SECONDS="2")
        eventually(lambda: [t for t in project.tasks() if t["status"] == "sleeping"])
        asleep, calls = project.latest(), len(model.calls)
        for _ in range(3):
            last = heartbeat()
            eventually(lambda last=last: heartbeat() != last)
        assert (project.latest(), len(model.calls)) == (asleep, calls)
        runner.terminate()
        finish(runner, 130)
