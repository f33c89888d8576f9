import itertools
import json
import re
import signal

import psycopg
import pytest

from harness import PASSES, Project, eventually, finish
from toedac.projections import views as views_module
from toedac.projections.timeline.following import follow
from toedac.projections.timeline.lines import Selection
from toedac.projections.views import Views

pytestmark = pytest.mark.slow
WAITS = "until test -e go; do sleep 0.05; done"


def child(goal, *plan):
    return {"task": {"target": {"goal": goal, "criteria": PASSES}, "plan": list(plan)}}


@pytest.fixture
def family(project):
    """Two sessions. In the second, a child's child fails and recovers."""
    inner = child("Inner", {"id": "up", "run": "cat up", "fixes": [{"run": "touch up"}]})
    waiting = project.run(
        {"id": "first", "run": "cat 100%_ready"},
        {"id": "deploy", **child("Middle", {"id": "ship", **inner})},
        code=3,
    )
    project.answer(waiting, "--fix", "touch 100%_ready")
    return project.resume(waiting)


def test_filters_and_points_choose_lines(project, family):
    task = family["id"]
    own, merged = project.json("timeline", task), project.json("timeline", task, "--children")
    assert [e["version"] for e in own] == list(range(1, family["version"] + 1))
    assert [e for e in merged if not e["depth"]] == own
    assert {tuple(e["path"]) for e in merged} == {(), ("deploy",), ("deploy", "ship")}
    stored = "SELECT stream, version FROM toedac.v_events WHERE phase NOTNULL ORDER BY position"
    assert [(e["task"], e["version"]) for e in merged] == project.sql(stored)
    for before, event in itertools.pairwise(merged):
        if event["type"] == "task.created":
            assert before["data"]["child"] == event["task"]

    def chosen(*options):
        return project.json("timeline", task, "--children", *options)

    second = next(n for n, e in enumerate(merged) if e["session"] == 2)
    assert (chosen("--session", 1), chosen("--session", 2)) == (
        merged[1:second],
        merged[second:],
    )
    assert [e["step"] for e in chosen("--failures")] == ["action:first", "action:up"]
    assert chosen("--from", 3, "--to", 5) == own[2:5]
    assert chosen("--last", 2, "--to", 9) == own[7:9]
    assert chosen("--from", own[-1]["at"]) == [e for e in merged if e["at"] == own[-1]["at"]]
    assert chosen("--to", own[0]["at"]) == own[:1]
    assert chosen("--action", "deploy") == [
        e for e in merged if e["depth"] or e["step"] == "action:deploy"
    ]
    assert {e["step"] for e in chosen("--action", "deploy/ship/up")} == {"action:up"}
    assert chosen("--type", "fix", "--type", "task.ended", "--phase", "act") == [
        e for e in merged if e["type"].startswith("fix.")
    ]
    assert chosen("--text", "%_READY") == [e for e in merged if "%_ready" in e["summary"]] != []
    for nothing in (["--action", "dep"], ["--text", "';--\udcff"], ["--session", 10**30]):
        assert chosen(*nothing) == []
    for options, cause in (
        (["--phase", "acts"], 'did you mean "act"'),
        (["--type", "decide.choose"], 'did you mean "decide.chose"'),
        (["--from", 999], "has no event 999"),
        (["--to", "noon"], "--to takes a version or a time"),
        (["--from", 5, "--to", 3], "later than"),
        (["--to", 3, "--follow"], "not both"),
    ):
        refused = project.toedac("timeline", task, "--json", *options, code=2)
        assert (refused.stdout, cause in refused.stderr) == ("", True)

    told = project.toedac("timeline", task, "--failures").stdout.splitlines()
    middle, inner = (task["id"][:8] for task in family["descendants"])
    assert [re.sub(" +failed: .*", "", line[17:]) for line in told[1:]] == [
        "session 1",
        "│ action first",
        "│ │ act",
        "session 2",
        "│ action deploy",
        f"│ │ child {middle}",
        "│ │ │ action ship",
        f"│ │ │ │ child {inner}",
        "│ │ │ │ │ action up",
        "│ │ │ │ │ │ act",
    ]
    assert "Inner" not in project.toedac("timeline", task, "--no-children").stdout


def test_pages_join_up_in_both_directions(family, log, monkeypatch):
    views, task = Views(log), family["id"]
    whole = views.page(task, descendants=True)
    assert [line.version for line in views.lines(task, after=3, before=9, limit=2)] == [4, 5]
    assert [line.version for line in views.lines(task, before=9, limit=2, last=True)] == [7, 8]
    assert views.lines(task, after=10**30) == views.lines(task, before=1) == []
    assert views.lines(task, Selection(text="\0")) == []
    backwards = []
    while page := views.page(
        task, None, 0, backwards[0].position if backwards else None, 7, True, True
    ):
        backwards = page + backwards
    assert backwards == whole
    monkeypatch.setattr(views_module, "PAGE", 7)
    monkeypatch.setattr("toedac.projections.timeline.following.PAGE", 7)
    for pages in (views.pages(task, descendants=True), follow(views, task, descendants=True)):
        pages = list(pages)
        assert (len(pages[0]), [line for page in pages for line in page]) == (7, whole)


def read_until(process, wanted):
    events = [json.loads(process.stdout.readline())]
    while events[-1]["type"] != wanted:
        events.append(json.loads(process.stdout.readline()))
    return events


def test_follow_streams_until_the_task_rests_and_ends_cleanly_on_ctrl_c(project):
    runner = project.start("run", project.task(WAITS, "false"))
    task = eventually(lambda: project.json("list"))[0]["id"]
    staying, leaving = (project.start("timeline", task, "--follow", "--json") for _ in range(2))
    early = read_until(staying, "act.started")
    read_until(leaving, "act.started")
    leaving.send_signal(signal.SIGINT)
    assert finish(leaving, 130).stderr == ""
    project.write("go")
    assert early + read_until(staying, "task.suspended") == project.json("timeline", task)
    assert finish(staying).stdout == ""
    finish(runner, 3)
    assert "needs input" in project.toedac("timeline", task, "-f", "--last", 1).stdout


def test_follow_outlasts_a_restart_of_the_database(tmp_path):
    home = str(tmp_path / "home")
    project = Project(tmp_path / "work", TOEDAC_HOME=home, TOEDAC_EMBEDDING_MODEL="none")
    follower = None
    try:
        project.toedac("run", project.task("true"), code=-9, TOEDAC_FAULT="released:1")
        task = project.latest()["id"]
        follower = project.start("timeline", task, "--follow", "--json")
        early = read_until(follower, "act.started")
        with psycopg.connect(project.json("db", "url")["url"], autocommit=True) as connection:
            listening = "SELECT FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
            eventually(lambda: connection.execute(listening).rowcount)
        project.toedac("db", "stop")
        project.toedac("resume", task)
        assert early + read_until(follower, "task.ended") == project.json("timeline", task)
        finish(follower)
    finally:
        if follower:
            follower.kill()
        project.toedac("db", "stop")
