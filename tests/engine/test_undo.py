"""An undo that was cut off or could not start is neither repeated blindly nor forgotten."""

import pytest

from harness import eventually, finish, needs_sandbox
from stories import OWNER, PROCESS, Story
from toedac.domain import commands as cmd
from toedac.domain.errors import Refused

ASKS = {"run": "true", "approval": True}


def cut_off(once):
    story = Story(plan=[{"id": "a", "run": "x", "undo": "y", "once": once}]).planned().attempt("a")
    story.when(cmd.Cancel(), OWNER)
    story.when(cmd.StartUndo("a", PROCESS))
    story.session().when(cmd.LoseEffect("action:a", "the runner was cut off"))
    return story


def needs(project):
    return [(need.why, need.next) for need in project.client().status().needs_you]


def test_an_ordinary_undo_that_was_cut_off_runs_again():
    story = cut_off(once=False)
    with pytest.raises(Refused, match="not unknown"):
        story.when(cmd.FinishUndo("a", None, left="unknown"))
    assert story.when(cmd.StartUndo("a", PROCESS)) == ["undo.started"]


def test_only_the_owners_word_repeats_the_undo_of_a_once_action_and_one_word_only_once():
    story = cut_off(once=True)
    for intent in (cmd.StartUndo("a", PROCESS), cmd.FinishUndo("a", None, left="owed")):
        with pytest.raises(Refused):
            story.when(intent)
    story.when(cmd.FinishUndo("a", None, left="unknown"))
    word = cmd.StartLateUndo("a", PROCESS, story.state.version, again=True)
    story.when(cmd.FinishStopping())
    with pytest.raises(Refused, match="engine role"):
        story.when(word)
    with pytest.raises(Refused, match="started before"):
        story.when(cmd.StartLateUndo("a", PROCESS, word.after, again=False), OWNER)
    story.when(word, OWNER)
    with pytest.raises(Refused, match="just been run"):
        story.when(word, OWNER)
    assert story.state.status == "cancelled"


def test_a_crash_in_a_refund_leaves_it_to_the_owner_and_the_task_still_ends(project):
    refund = "echo refund >> ledger; test -e calm || kill -9 $PPID"
    plan = [{"run": "true", "undo": "echo first >> ledger"}]
    plan += [{"run": "true", "once": True, "undo": refund}, "false"]
    project.toedac("run", project.task(*plan, recovery={"escalate": "fail"}), code=-9)
    report = project.json("resume", code=1)
    assert [(undo["action"], undo["left"]) for undo in report["failed_undos"]] == [("b", "unknown")]
    [(why, _)] = needs(project)
    assert "b was cut off" in why and f"toedac cancel {report['id'][:8]} --again" in why
    project.toedac("cancel", report["id"], code=2)
    assert project.lines("ledger") == ["refund", "first"]
    project.write("calm")
    assert project.json("cancel", report["id"], "--again")["failed_undos"] == []
    assert project.lines("ledger") == ["refund", "first", "refund"]


def test_an_undo_that_merely_fails_changes_the_exit_code_only_when_asked_for_again(project):
    task = project.run({"run": "true", "undo": "false"}, ASKS, code=3)["id"]
    assert project.json("cancel", task, code=0)["failed_undos"][0]["exit_code"] == 1
    project.toedac("cancel", task, "--again", code=1)


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=needs_sandbox)])
def test_undos_stay_owed_while_the_workspace_is_away_and_keep_their_order(project, sandbox):
    work = project.beside("drive")
    steps = {name: {"run": "true", "undo": f"echo {name} >> undone"} for name in "xyz"}
    child = {"task": work.task(steps["y"] | {"once": True}, ASKS, name="child.json")}
    plan = steps["x"], steps["z"], child
    task = work.run(*plan, grant={"sandbox": sandbox}, code=3)["id"][:8]
    away = work.folder.rename(work.folder.with_name("away"))
    for _ in range(2):
        said = project.toedac("cancel", task, code=1).stdout
        assert "cancelled, but not wholly undone" in said and f"`toedac cancel {task}` runs" in said
    [(why, command)] = needs(project)
    assert "is still owed" in why and command == f"toedac cancel {task}"
    assert all(row["undo_failed"] for row in project.tasks())
    away.rename(work.folder)
    report = project.json("cancel", task)
    assert (report["status"], report["failed_undos"]) == ("cancelled", [])
    assert work.lines("undone") == ["y", "z", "x"]
    assert not needs(project) and not any(row["undo_failed"] for row in project.tasks())


def test_an_owed_undo_does_not_overtake_one_that_another_cancel_is_running(project):
    work = project.beside("drive")
    slow = "touch begun; until test -e go; do sleep 0.03; done; echo slow >> undone"
    plan = {"run": "true", "undo": "echo last >> undone"}, {"run": "true", "undo": slow}, ASKS
    task = work.run(*plan, code=3)["id"]
    away = work.folder.rename(work.folder.with_name("away"))
    project.toedac("cancel", task, code=1)
    away.rename(work.folder)
    first = project.start("cancel", task)
    eventually((work.folder / "begun").exists)
    assert "still runs" in project.toedac("cancel", task, code=2).stderr
    work.write("go")
    finish(first)
    assert work.lines("undone") == ["slow", "last"]
