import json
import os
import pty
import subprocess

import pytest

from harness import PROGRAMS, finish, statuses

FLAKY = {"run": "cat ok", "fixes": [{"run": "true"}]}
UNLOCK = "SET session_replication_role = replica"
NASTY = (
    b"nul\0 bad\xff\xfe "
    + "中文".encode("gbk")
    + "\n\x1b]0;x\x07\x1b[31m😀 [/red] \x1b[2J".encode()
)


@pytest.mark.slow
def test_show_at_works_for_every_version_and_never_changes(project):
    waiting = project.run("true", FLAKY, code=3)
    task = waiting["id"]
    project.answer(waiting, "--fix", "touch ok")
    done = project.resume(waiting)

    def everything():
        versions = range(1, done["version"] + 1)
        shown = [project.toedac("show", task[:6], "--at", n, "--json").stdout for n in versions]
        reads = (["timeline", task], ["list"], ["inbox"], ["show", task, "--at", 12])
        return shown + [project.toedac(*r).stdout for r in reads]

    before = everything()
    reports = [json.loads(text) for text in before[:-4]]
    assert [report["version"] for report in reports] == list(range(1, done["version"] + 1))
    assert (reports[0]["status"], reports[waiting["version"] - 1], reports[-1]) == (
        "pending",
        waiting,
        done,
    )
    assert {statuses(report)["b"] for report in reports} == {
        "pending",
        "running",
        "failed",
        "succeeded",
    }
    project.sql("DELETE FROM toedac.timeline", "UPDATE toedac.tasks SET status = 'failed'")
    assert project.json("rebuild")["events"] == done["version"] + 2
    assert everything() == before

    assert project.json("show", task, "--at", waiting["at"]) == waiting
    for point in ("0", "999", "9" * 5000, "2001-01-01", "noon"):
        project.toedac("show", task, "--at", point, code=2)


@pytest.mark.slow
def test_the_timeline_has_every_phase_and_session(project):
    report = project.run("true", criteria=[{"id": "c", "file": "x"}], code=4)
    project.resume(report, code=4)
    events = project.json("timeline", report["id"])
    phases = list(dict.fromkeys(event["phase"] for event in events))
    assert phases == ["target", "observe", "estimate", "decide", "act", "check"]
    assert list(dict.fromkeys(event["session"] for event in events)) == [None, 1, 2]
    assert {"version", "at", "type", "phase", "session", "summary", "data"} <= set(events[0])


@pytest.mark.slow
def test_awkward_text_is_stored_replayed_and_shown(project):
    project = project.beside(os.fsdecode(b"w\xff \xe4\xb8\xad"))
    project.write("nasty", NASTY)
    project.write("hooks.py", "def f(**given): print(given)")
    report = project.run(
        {"id": "[/red]", "run": "printf x > \"$(printf 'f\\377')\"", "artifacts": ["f*"]},
        {"call": "hooks:f", "with": {"k\0\ud800": 1, "_type_": "x", "_data_": "y"}},
        "cat nasty; exit 1",
        goal="nul\0 half\ud800 \x1b[31m😀 [/red] {x} %s",
        code=3,
    )
    assert report["goal"] == "nul\\x00 half\\ud800 \x1b[31m😀 [/red] {x} %s"
    assert project.evidence(report, "c, attempt 1") == NASTY
    assert project.evidence(report, "artifact: f\\xff") == b"x"
    project.toedac("rebuild")
    task = report["id"]
    for command in (["show", task], ["timeline", task], ["list"], ["inbox"], ["resume"]):
        shown = project.toedac(*command, code=3 if command == ["resume"] else 0).stdout
        assert "[/red]" in shown
        assert not {"\x1b", "\0", "\x07"} & set(shown)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    finish(project.start_afresh("show", task, **ascii_only))
    project.toedac("recall", "--error", os.fsdecode(b"bad\xff"), "--target", "'; DROP TABLE x; %s")
    assert project.sql("SELECT convert_from(state, 'UTF8')::jsonb FROM toedac.events")


@pytest.mark.slow
def test_verify_notices_a_changed_workspace_and_reruns_criteria(project):
    project.write(".gitignore", "out\n*.log\n")
    criteria = [
        {"id": "page", "file": "out/page", "contains": "x"},
        {"id": "env", "run": "test -z $NO"},
    ]
    task = project.run("mkdir out; echo x > out/page", criteria=criteria)["id"]
    project.write("noise.log")
    assert project.json("verify", task, "--rerun")["ok"]
    assert (
        project.json("verify", task, "--rerun", code=1, NO="1")["criteria"][1]["status"] == "unmet"
    )
    project.write("out/page", "y")
    assert project.json("verify", task, code=1)["workspace"] == ["out/page (changed)"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE toedac.events SET state = state || ' ' WHERE originator_version = 4",
        "UPDATE toedac.events SET state = state || ' ' WHERE topic = 'task.ended'",
        "UPDATE toedac.events SET state = state || ' ', hash = sha256(state || ' ') WHERE originator_version = 4",  # noqa: E501
        "UPDATE toedac.events SET state = 'junk' WHERE originator_version = 4",
        "DELETE FROM toedac.events WHERE originator_version = 4",
        "UPDATE toedac.blobs SET content = 'other' WHERE content = 'hello'",
        "DELETE FROM toedac.blobs",
    ],
)
def test_verify_notices_tampering(project, damage):
    task = project.run("printf hello")["id"]
    project.sql(UNLOCK, damage)
    assert "failed" in project.toedac("verify", task, code=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("topic", "state"), [("task.teleported", "{}"), ("task.ended", '{"schema_version": 99}')]
)
def test_an_event_from_a_newer_release_is_refused_not_skipped(project, topic, state):
    report = project.run("false", code=3)
    task, version = report["id"], report["version"]
    project.sql(f"INSERT INTO toedac.events VALUES ('{task}', {version + 1}, '{topic}', '{state}')")
    for command in ("show", "resume", "timeline"):
        refused = project.toedac(command, task, "--json", code=2)
        assert (refused.stdout, "newer release" in refused.stderr) == ("", True)
    for command in (["list"], ["rebuild"], ["run", "task.json"]):
        assert "newer release" in project.toedac(*command, code=2).stderr
    assert project.json("show", task, "--at", version) == report


@pytest.mark.slow
def test_a_terminal_gets_a_live_line_and_a_pipe_plain_ones(project):
    project.task("sleep 1")
    assert not {"\x1b", "\r"} & set(project.toedac("run", "task.json").stdout)
    ours, theirs = pty.openpty()
    command, env = [PROGRAMS / "toedac", "run", "task.json"], project.env | {"TERM": "xterm"}
    subprocess.run(command, cwd=project.folder, env=env, stdout=theirs, check=True)
    assert b"running a" in os.read(ours, 1 << 16)


def test_a_goal_with_checks_needs_no_file(project):
    report = project.json("run", "Have it", "--check", "true", "--check", "test -e it", code=4)
    assert (report["goal"], report["missing_evidence"]) == ("Have it", ["check2"])
    assert "no unfinished task" in project.beside("other").toedac("resume", code=2).stderr


def test_the_commands_print_what_the_python_client_reads(project):
    report = project.run("echo said", {"run": "true", "approval": True}, code=3)
    task = report["id"]
    assert project.json("list") == project.tasks() != []
    assert project.json("inbox") == project.inbox() != []
    assert project.json("show", task) == project.show(task) == report
    assert project.json("timeline", task) == project.timeline(task)
    [item] = [item for item in project.json("evidence", task) if "a, attempt 1" in item["name"]]
    printed = project.toedac("evidence", task, item["hash"][:10]).raw
    assert printed == project.evidence(report, "a, attempt 1") == b"said\n"
