import os
import stat

import pytest

from harness import outcome, statuses
from toedac.execution.secrets.vault import Vault

pytestmark = pytest.mark.slow
TOKEN = "ghp_" + "a1B2" * 9
BUILD = {"id": "build", "run": "cat notes.txt > out/report.txt"}
REPORT = [{"id": "report", "file": "out/report.txt", "contains": "prepared"}]


def version_of(project, report, kind, place=0):
    return [e["version"] for e in project.timeline(report["id"]) if e["type"] == kind][place]


def fork(project, report, at="failure.recorded", name="fork", *more):
    at = version_of(project, report, at) if isinstance(at, str) else at
    into = project.folder.parent / name
    return project.json("fork", report["id"], "--at", at, "--into", into, *more), project.beside(
        name
    )


def tree(folder):
    return {
        str(path.relative_to(folder)): (
            stat.S_IMODE(path.lstat().st_mode),
            str(path.readlink()) if path.is_symlink() else path.is_dir() or path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def test_a_fork_reproduces_a_past_failure_and_gets_past_it_with_another_fix(project):
    first = project.run("echo prepared >> notes.txt", BUILD, criteria=REPORT, code=3)
    project.answer(first, "--fix", "mkdir out")
    done = project.resume(first)
    before = tree(project.folder), project.timeline(done["id"]), project.json("strategies")

    forked, there = fork(project, done)
    assert outcome(forked) == ("paused", "forked") and forked["thread"] == done["thread"]
    assert statuses(forked) == {"a": "succeeded", "build": "failed"}
    assert forked["origin"]["task"] == done["id"] and forked["warnings"] == []
    assert f"from {done['id'][:8]} at event" in project.toedac("show", forked["id"]).stdout
    assert not there.exists("out") and project.json("strategies") == before[2]

    again = there.json("resume", code=3)
    assert again["failures"][0]["failure"]["error"] == first["failures"][0]["failure"]["error"]
    there.answer(again, "--fix", "mkdir real && ln -s real out")
    assert outcome(there.resume(again)) == ("completed", "criteria_met")
    assert there.lines("real/report.txt") == ["prepared"]
    assert (tree(project.folder), project.timeline(done["id"])) == before[:2]
    assert project.json("verify", forked["id"])["ok"]
    assert sorted(row["fix"] for row in project.json("experience", "list")) == [
        "mkdir out",
        "mkdir real && ln -s real out",
    ]


def test_a_fork_of_a_failed_task_can_be_amended_and_undoes_only_its_own_work(project, tmp_path):
    undo = {"undo": f"echo $TOEDAC_ACTION >> {tmp_path}/undone"}
    plan = [{"run": "echo prepared >> notes.txt", **undo}, BUILD | undo]
    failed = project.run(*plan, criteria=REPORT, recovery={"escalate": "fail"}, code=1)
    (tmp_path / "undone").unlink()
    forked, there = fork(project, failed, failed["version"])
    assert "has run the undo of a" in forked["warnings"][0]
    there.resume(forked, code=1)
    assert (tmp_path / "undone").read_text() == "build\n"

    forked, there = fork(project, forked, 1, "second")
    fixed = plan[1] | {"fixes": [{"run": "mkdir out"}]}
    there.toedac("amend", forked["id"], there.task(plan[0], fixed, criteria=REPORT))
    there.resume(forked)
    assert there.lines("out/report.txt") == ["prepared"]


def test_every_point_of_a_history_forks_into_a_task_that_completes(project):
    child = {"target": {"goal": "Help", "criteria": [{"id": "ok", "run": "true"}]}}
    fixed = {"run": "test -e fixed", "fixes": [{"run": "touch fixed"}]}
    done = project.run(fixed, {"task": child}, observe=[{"id": "look", "run": "true"}])
    client = project.client()
    for version in range(1, done["version"] + 1):
        into = project.folder.parent / f"at-{version}"
        fork = client.fork(done["id"], version, into)
        assert {c.status for c in fork.criteria} == {"unchecked"} and not fork.children
        ended = client.resume(fork.id)
        assert ended.status == "completed", version
        assert all(client.show(child).workspace == str(into) for child in ended.children)


def test_files_come_back_with_their_modes_links_and_empty_folders(project):
    project.write("bin/run.sh", "true").chmod(0o750)
    project.write(os.fsdecode(b"caf\xe9\n.bin"), bytes(range(256)))
    project.write("twin.sh", "true").chmod(0o400)
    (project.folder / "empty/deeper").mkdir(parents=True, mode=0o700)
    for name, target in {"run": "bin/run.sh", "nowhere": "../gone", "folder": "bin"}.items():
        (project.folder / name).symlink_to(target)
    (project.folder / "bin/full").symlink_to(project.folder / "twin.sh")
    _, there = fork(project, project.run("false", target={"protect": ["run"]}, code=3))
    assert tree(there.folder) == tree(project.folder) | {"bin/full": (0o777, "../twin.sh")}


def test_secret_ignored_and_large_files_are_left_out_and_named(project):
    files = {".env": "A=dotenv-value", "deploy/id_rsa": "private-value", "conf.py": f"k='{TOKEN}'"}
    files |= {"uses.txt": "declared-value", "cache/x": "ignored-value", ".gitignore": "cache/"}
    files |= {"huge": "H" * 3000, "big": "B" * 1900, "fits": "F" * 1500, ".env.example": "A="}
    for name, content in files.items():
        project.write(name, content)
    limits = {"file_mb": 2000 / 2**20, "total_mb": 3000 / 2**20}
    task = project.task("false", "false", secrets=["KEY"], checkpoints=limits)
    ran = project.toedac("run", task, code=3, KEY="declared-value")
    assert ran.stderr.count("checkpoints leave out .env (secret), big (over the total)") == 1
    stored = project.stored_bytes()
    for text in ("dotenv-value", "private-value", TOKEN, "declared-value", "ignored-value", "HHH"):
        assert text.encode() not in stored
    forked, there = fork(project, project.latest())
    secret = dict.fromkeys((".env", "deploy/id_rsa", "conf.py", "uses.txt"), "secret")
    assert forked["left_out"] == secret | {"huge": "too large", "big": "over the total"}
    assert set(tree(there.folder)) == {".gitignore", ".env.example", "deploy", "fits", "task.json"}


@pytest.mark.parametrize(
    "secret",
    [
        *(f"{start}{'aB3' * 12}" for start in ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_")),
        *(f"{start}{'aB3' * 12}" for start in ("github_pat_", "glpat-", "sk-", "sk_live_", "AIza")),
        *(f"{start}{'aB3' * 12}" for start in ("rk_test_", "xoxb-", "npm_", "pypi-AgE", "Bearer ")),
        *("AKIA" + "A1" * 8, "ASIA" + "A1" * 8, "eyJaaaaaaaa.eyJbbbbbbbb.cccccccc"),
        *("-----BEGIN " + "PRIVATE KEY-----\nabc", "postgres://user:hunter2@host", "a%20value%21"),
    ],
)
def test_a_file_counts_as_secret_exactly_if_masking_would_change_it(secret):
    vault = Vault(["KEY"], {"KEY": "a value!"})
    assert vault.finds_secret(f"key = {secret}\n".encode())
    for text in (f"x{secret}", f"\x1b[0m{secret}", secret[:9], f"[masked:KEY] {secret[:-20]}"):
        assert vault.finds_secret(text.encode()) == (vault.mask(text) != text), text


def test_checkpoints_can_be_switched_off_for_a_home(project, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.yaml").write_text("checkpoints: {enabled: false}")
    project.write("data.txt", "private words")
    done = project.run("true")
    assert b"private words" not in project.stored_bytes()
    refused = project.toedac("fork", done["id"], "--at", 5, "--into", tmp_path / "new/x", code=2)
    assert "switched off" in refused.stderr and not (tmp_path / "new").exists()


def test_a_folder_that_is_in_use_is_refused_and_later_work_is_named(project):
    done = project.run("touch made", "true")
    for into, why in ((".", "is not empty"), ("made", "not a folder"), ("made/x", "Not a dir")):
        assert why in project.toedac("fork", done["id"], "--at", 3, "--into", into, code=2).stderr
    assert len(project.tasks()) == 1
    forked, there = fork(project, done, "check.action")
    assert "lack the work of a," in forked["warnings"][0] and not there.exists("made")


def test_a_fork_inherits_no_evidence_and_its_protected_files_stay_protected(project):
    project.write("tests/a.txt", "strict")
    done = project.run("touch made", criteria=[{"id": "made", "file": "made"}])
    forked, there = fork(project, done, done["version"])
    assert forked["missing_evidence"] == ["made"]
    (there.folder / "made").unlink()
    there.resume(forked, code=4)

    stuck = project.run(
        "echo lax > tests/a.txt", "test -e go", target={"protect": ["tests/"]}, code=3
    )
    forked, there = fork(project, stuck, name="second")
    there.write("go")
    assert there.resume(forked, code=4)["protected_changes"] == ["tests/a.txt (changed)"]
    there.write("tests/a.txt", "strict")
    there.resume(forked)


def test_a_once_action_needs_a_word_in_a_fork_and_then_in_its_original(project, tmp_path):
    pay = {"id": "pay", "run": f"echo paid >> {tmp_path}/ledger", "once": True}
    first = project.run("test -e go", pay, code=3)
    forked, there = fork(project, first)
    there.write("go")
    asking = there.resume(forked, code=3)
    assert "`once`" in asking["requests"][0]["question"] and not (tmp_path / "ledger").exists()
    there.answer(asking, "--approve")
    there.resume(forked)

    project.answer(first, "--fix", "touch go")
    asking = project.resume(first, code=3)
    assert f"started by fork {forked['id'][:8]}" in asking["requests"][0]["question"]
    assert (tmp_path / "ledger").read_text() == "paid\n"
    project.answer(asking, "--approve")
    project.resume(first)
    assert (tmp_path / "ledger").read_text() == "paid\npaid\n"


def test_a_fork_leaves_the_originals_processes_and_requests_alone(project):
    serve = {"run": "touch up; exec sleep 777", "service": True, "expect": [{"file": "up"}]}
    first = project.run(serve, "false", code=3)
    [original] = project.processes("sleep 777")
    forked, there = fork(project, first, first["version"])
    assert forked["requests"] == [] and statuses(forked)["a"] == "pending"
    there.resume(forked, code=3)
    assert len(project.processes("sleep 777")) == 2
    there.toedac("cancel", forked["id"])
    assert project.processes("sleep 777") == [original]
    assert [request["id"] for request in project.inbox()] == [first["requests"][0]["id"]]


def test_a_child_forks_into_a_root_and_its_parents_fork_begins_a_new_child(project):
    project.task("echo x >> log", "test -e go", name="part/child.json")
    parent = project.run({"task": "part/child.json"}, code=3)
    child = project.show(parent["children"][0])
    alone, there = fork(project, child)
    there.write("go")
    assert there.resume(alone)["parent"] is None and there.lines("log") == ["x"]

    whole, there = fork(project, parent, parent["version"], "whole")
    there.write("part/go")
    assert there.resume(whole)["children"] not in ([], parent["children"])
    assert there.lines("part/log") == project.lines("part/log") == ["x"]
    assert project.show(child["id"]) == child


def test_a_fork_goes_on_with_the_round_and_the_measurements_that_it_was_taken_at(project):
    stop = {"metric": {"run": "echo 1"}, "plateau": {"min_gain": 1}}
    unmet = [{"id": "never", "run": "false"}]
    done = project.run("echo $TOEDAC_ROUND >> rounds", stop=stop, criteria=unmet, code=4)
    forked, there = fork(project, done, version_of(project, done, "check.measured", 1))
    assert there.lines("rounds") == ["1", "2"]
    assert outcome(there.resume(forked, code=4)) == ("insufficient_evidence", "plateau")
    assert there.lines("rounds") == project.lines("rounds") == ["1", "2", "3"]


def test_an_outside_agents_task_forks_and_is_checked_anew(project):
    task = project.json("open", "Make the report", "--check", "cat out.txt")
    unproven = project.resume(task, code=4)
    forked, there = fork(project, unproven)
    there.resume(forked, code=4)
    there.write("out.txt")
    assert outcome(there.resume(forked)) == ("completed", "criteria_met")


def test_verify_names_a_file_that_is_too_large_to_hash_and_fails_once_it_is_touched(project):
    done = project.run("truncate -s 17M large")
    found = project.json("verify", done["id"])
    assert found["workspace"] == [] and found["unchecked"][0].startswith("large (too large")
    before = (project.folder / "large").stat()
    with (project.folder / "large").open("r+b") as file:
        file.write(b"other")
    os.utime(project.folder / "large", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "large (touched since" in project.toedac("verify", done["id"], code=1).stdout
