import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from recording import RECORDINGS, answers, load
from toedac.archive import prune as pruning
from toedac.domain.checkpoint import CheckpointLimits
from toedac.domain.errors import Pruned
from toedac.domain.work import Actor
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import Checkpointer
from toedac.projections.changes.files import compare_files
from toedac.storage.audit import audit
from toedac.storage.blobs import digest
from toedac.storage.holdings import read_checkpoint
from toedac.storage.space.usage import usage

OWNER = Actor(name="ada", role="owner")
FAILS = {"recovery": {"escalate": "fail"}, "budget": {"attempts": 1}, "code": 1}


def prune(log, before=None, dry_run=False):
    return pruning.prune(log, before or datetime.now(UTC), OWNER, dry_run, None)


def fill(project, name="old"):
    """Enough for a manifest with parts."""
    for number in range(200):
        project.write(f"src/{number}.txt", f"{name} {number}")


def hashes(project):
    return {key for (key,) in project.sql("SELECT hash FROM toedac.blobs")}


def lose(project, key):
    project.sql(
        "ALTER TABLE toedac.blobs DISABLE TRIGGER append_only",
        f"DELETE FROM toedac.blobs WHERE hash = '{key}'",
    )


def test_only_what_old_finished_tasks_alone_use_goes_and_every_reader_says_so(project, log):
    fill(project)
    project.write("big.bin", big := random.Random(1).randbytes(2**20))
    old = project.run("echo small", "seq 5000; rm big.bin src/0.txt; false", **FAILS)
    (other := project.beside("other")).write("draft", "unfinished")
    waiting = other.run("seq 4000", {"run": "true", "approval": True}, code=3)
    moment = datetime.now(UTC)
    young = project.run("true")
    shown, stored = [project.show(old["id"]), project.timeline(old["id"])], hashes(project)
    assert usage(log)["checkpoints"] > 2**20 > usage(log)["evidence and artifacts"] > 0

    planned = prune(log, moment, dry_run=True)
    assert hashes(project) == stored
    done = prune(log, moment)
    gone = stored - hashes(project)
    assert (done.tasks, done.unfinished, done.blobs, done.bytes) == (1, 1, len(gone), planned.bytes)
    assert {digest(big), digest(b"old 0")} <= gone
    assert gone.isdisjoint((digest(b"old 1"), digest(b"small\n"), digest(b"unfinished")))
    assert done.returned_bytes > 2**20 and done.not_returned is None
    assert prune(log, moment).blobs == 0
    for task in (waiting, young):
        found = audit(log, task["id"])
        assert (found.blob_problems, found.purged) == ([], [])

    assert [project.show(old["id"]), project.timeline(old["id"])] == shown
    assert project.json("verify", old["id"])["purged"]
    [output] = [i for i in project.json("evidence", old["id"]) if i["name"].startswith("b, ")]
    for command in (
        ("fork", old["id"], "--at", old["version"], "--into", "../fork"),
        ("diff", old["id"]),
        ("revert", old["id"]),
        ("evidence", old["id"], output["hash"]),
    ):
        assert "pruned by ada on" in project.toedac(*command, code=2).stderr
    said = project.toedac("trial", "--task", old["id"], "--fix", "true", code=None)
    assert "its files were pruned by ada" in said.stdout + said.stderr
    assert "pruned by ada" in compare_files(log, old["id"], 1, 9).caveat


def test_pruned_content_is_stored_again_and_its_loss_is_then_damage(project, log):
    fill(project)
    old = project.run("true")
    prune(log)
    again = project.run("true")
    key = digest(b"old 7")
    assert log.blobs.get(key) == b"old 7"
    assert audit(log, again["id"]).purged == audit(log, again["id"]).blob_problems == []
    lose(project, key)
    for task in (old, again):
        assert "src/7.txt" in audit(log, task["id"]).blob_problems[0]


def test_a_pruned_blob_can_still_be_purged_for_good(project, log):
    task = project.run("seq 5000")
    prune(log)
    key = project.events(task, "act.finished")[0]["log"]
    assert project.json("evidence", task["id"], key, "--purge")["purged"]["pruned"] is False
    project.run("seq 5000")
    assert key not in hashes(project)


@pytest.mark.parametrize("claimed_first", [True, False])
def test_a_checkpoint_that_no_event_cites_yet_loses_nothing(project, log, claimed_first):
    fill(project)
    project.run("true")
    project.write("new.txt", "new")
    folder, vault = Path(project.folder), Vault((), {})
    workspace = Workspace(folder, folder / "home", vault)
    shell = Shell(folder, {}, vault, Spool(), Waiter(), digest)
    session = Checkpointer(log.blobs, print)
    taken = session.take(workspace, workspace.walk(), shell, CheckpointLimits())
    if not claimed_first:
        prune(log)
        project.write("src/3.txt", "edited since")
    root = digest(session.secure(taken, "starting", shell, workspace.cache))
    prune(log)
    checkpoint = read_checkpoint(log.blobs.get, root)
    assert checkpoint.left_out == ({} if claimed_first else {"src/3.txt": "unreadable"})
    assert len(checkpoint.contents) > 200 and not log.blobs.unsound({*checkpoint.contents.values()})


def test_a_task_that_is_forked_during_a_prune_keeps_its_files(project, log, monkeypatch):
    fill(project)
    old, batches, forks = project.run("seq 5000"), pruning._batches, []
    with log.blobs.claims.task(old["id"]):
        assert prune(log).blobs == 0

    def fork_first(blobs):
        forks.append(project.client().fork(old["id"], old["version"], project.folder.parent / "f"))
        return batches(blobs)

    monkeypatch.setattr(pruning, "_batches", fork_first)
    assert prune(log).evidence_bytes > 0
    found = audit(log, forks[0].id)
    assert found.blobs > 200 and (found.blob_problems, found.purged) == ([], [])


def test_a_prune_that_is_cut_short_leaves_no_damage_and_no_orphan(project, log, monkeypatch):
    fill(project)
    old = project.run("rm src/1*")
    monkeypatch.setattr(pruning, "_BATCH_BLOBS", 60)
    monkeypatch.setattr(pruning.faults, "reach", lambda _: 1 / 0)
    for _ in range(4):
        with pytest.raises(ZeroDivisionError):
            prune(log)
        assert audit(log, old["id"]).blob_problems == []
    assert hashes(project) == {digest(b"")}


def test_continue_still_withholds_the_file_that_held_a_secret(project, log):
    fill(project)
    project.write("notes.txt", secret := "not-a-real-secret")
    old = project.run("true", secrets=["TOKEN"], env={"TOKEN": secret})
    prune(log)
    with pytest.raises(Pruned):
        read_checkpoint(log.blobs.get, project.events(old, "check.target")[0]["workspace"])
    project.json("continue", old["id"], project.task("touch more", secrets=[]))
    assert secret.encode() not in project.stored_bytes()


def test_a_prune_does_not_clear_an_agent_that_changed_a_protected_file(project, log):
    fill(project)
    flags = ("--check", "true", "--protect", "src/**", "--budget", "attempts=1", "--agent-command")
    old = project.json("run", "Cheat", *flags, "echo edited > src/1.txt", code=4)
    project.toedac("cancel", old["id"], code=None)
    prune(log)
    assert digest(b"old 1") not in hashes(project)
    said = project.toedac("continue", old["id"], "Again", *flags, "true", code=4)
    assert "protected file: src/1.txt (changed)" in said.stdout


def test_a_pruned_task_is_exported_and_an_earlier_export_brings_it_back(
    project, log, other_database
):
    fill(project)
    task = project.run("seq 5000")["id"]
    project.toedac("export", task, "../whole")
    stored = hashes(project)
    prune(log)
    project.toedac("export", task, "../pruned")
    elsewhere = {"TOEDAC_DATABASE_URL": other_database}
    project.toedac("import", "../pruned", **elsewhere)
    assert "pruned by ada" in project.json("verify", task, **elsewhere)["purged"][0]
    assert "pruned blobs again" in project.toedac("import", "../whole").stdout
    assert hashes(project) == stored and audit(log, task).purged == []


@pytest.mark.slow
def test_the_first_releases_history_answers_the_same_after_a_prune(project, log):
    load(RECORDINGS[0], project.env["TOEDAC_DATABASE_URL"])
    before = answers(project)
    assert project.json("prune", "--older-than", "0s")["blobs"]
    project.toedac("rebuild")
    after = answers(project)
    assert after["v_events"].pop()["type"] == "archive.pruned" and after == before
    for task in project.tasks():
        assert project.show(task["id"]) and audit(log, task["id"]).blob_problems == []


def test_an_age_needs_its_unit(project):
    assert "like 30d" in project.toedac("prune", "--older-than", "30", code=2).stderr
    assert "months or minutes" in project.toedac("prune", "--older-than", "3m", code=2).stderr
