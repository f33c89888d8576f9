import json
import shutil
import subprocess
from hashlib import sha256

import pytest

from harness import Project, outcome
from toedac import Client, Refused
from toedac.archive.purge import purge
from toedac.domain.work import Actor

pytestmark = pytest.mark.slow
FIXED = {"run": "cat settings.ini", "fixes": [{"run": "echo on > settings.ini"}]}
CHILD = {
    "target": {"goal": "Help", "criteria": [{"id": "ok", "run": "true"}]},
    "plan": [{"id": "make", "run": "echo made > 报告.txt", "artifacts": ["*.txt"]}],
}


@pytest.fixture
def elsewhere(project, other_database, tmp_path):
    """Another installation."""
    return Project(tmp_path / "elsewhere", **project.env | {"TOEDAC_DATABASE_URL": other_database})


def exported(project, task, name="export"):
    project.toedac("export", task, project.folder.parent / name)
    return project.folder.parent / name


def sizes(project):
    return project.sql("SELECT (SELECT count(*) FROM toedac.events), count(*) FROM toedac.blobs")[0]


def resealed(folder, change):
    """What someone does who knows the format: edit the events, and make every hash fit again."""
    index, head, lines = json.loads((folder / "export.json").read_text()), None, []
    for event in change(
        [json.loads(line) for line in (folder / "event.log").read_text().splitlines()]
    ):
        lines.append(json.dumps(event | ({"previous": head} if head else {})).encode())
        head = sha256(lines[-1]).hexdigest()
    (folder / "event.log").write_bytes(b"\n".join(lines) + b"\n")
    index["tasks"][event["stream"]]["head"] = head
    index["files"] = {
        str(path.relative_to(folder)): sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and path.name not in ("export.json", ".gitignore", ".gitattributes")
    }
    (folder / "export.json").write_text(json.dumps(index))


def test_a_thread_comes_back_with_the_same_history_and_only_reported_experience(project, elsewhere):
    first = project.run(FIXED, {"task": CHILD}, inputs={"LONG": "x" * 20_000})
    second = project.json("run", project.task("true"), "--thread", first["thread"])
    folder = exported(project, first["thread"])
    root = folder / "tasks" / first["id"]
    assert json.loads((root / "state.json").read_text()) == first
    assert {"state.json", "event.log", "sessions", "evidence", "artifact"} <= {
        path.name for path in (root / "children" / first["children"][0]).iterdir()
    }
    assert [path.read_text() for path in (root / "artifact").iterdir()] == ["made\n"]

    assert len(elsewhere.json("import", folder)["added"]) == 3
    lines = project.json("timeline", first["id"])
    points = [line["version"] for line in lines if line["type"].startswith(("child.", "act.st"))]
    questions = [("show", first["id"], "--at", at) for at in points]
    questions += [("timeline", first["id"]), ("verify", second["id"]), ("threads",), ("list",)]
    for question in questions:
        ours, theirs = project.json(*question), elsewhere.json(*question)
        assert ours == theirs, question

    stored = sizes(elsewhere), sizes(project)
    assert (
        elsewhere.json("import", folder)["events"] == project.json("import", folder)["events"] == 0
    )
    assert (sizes(elsewhere), sizes(project)) == stored
    for _ in ("live", "rebuilt"):
        [match] = elsewhere.json(
            "recall", "--error", "cat: settings.ini: No such file or directory"
        )["matches"]
        assert match["source"] == "reported" and elsewhere.json("strategies") == []
        elsewhere.toedac("rebuild")
    asking = elsewhere.run("cat settings.ini", grant={"allow": ["echo *"]}, code=3)
    assert "not verified" in asking["requests"][0]["question"]
    assert elsewhere.events(asking, "estimate.made")[0]["forecast"]["similar"] == []
    [row] = elsewhere.json("experience", "list")
    assert elsewhere.json("experience", "trust", row["id"])["trusted"]
    assert [row["trusted"] for row in elsewhere.json("experience", "list")] == [True]


def test_a_later_export_extends_an_earlier_one_and_nothing_imported_can_run(project, elsewhere):
    plan = [{"run": "true", "undo": "touch undone"}, "test -e go"]
    first = project.run(*plan, criteria=[{"id": "ran", "run": "touch checked"}], code=3)
    task, early = first["id"], exported(project, first["id"], "early")
    elsewhere.toedac("import", early)
    stored, into = sizes(elsewhere), elsewhere.folder / "fork"
    for command in (
        ("resume", task),
        ("answer", first["requests"][0]["id"], "--fix", "touch go"),
        ("cancel", task),
        ("pause", task),
        ("amend", task, project.folder / "task.json"),
        ("verify", task, "--rerun"),
        ("fork", task, "--at", first["version"], "--into", into),
    ):
        assert "was imported" in elsewhere.toedac(*command, code=2).stderr, command
    shown = elsewhere.toedac("show", task).stdout
    assert "not verified here" in shown and "--trust" in shown and "toedac answer" not in shown
    assert "not verified here" not in project.toedac("show", task).stdout
    assert elsewhere.json("inbox") == [] and sizes(elsewhere) == stored and not into.exists()
    assert [path.name for path in project.folder.iterdir()] == ["task.json"]

    forked = elsewhere.json("fork", task, "--at", first["version"], "--into", into, "--trust")
    (into / "go").touch()
    assert outcome(elsewhere.resume(forked)) == ("completed", "criteria_met")

    project.answer(first, "--fix", "touch go")
    done = project.resume(first)
    assert elsewhere.json("import", exported(project, task, "late"))["extended"] == [task]
    assert elsewhere.json("import", early)["events"] == 0
    assert elsewhere.json("show", task) == done


def test_an_agent_is_not_told_to_work_on_an_imported_task(project, elsewhere):
    task = project.json("open", "Do it", "--check", "true")["id"]
    elsewhere.toedac("import", exported(project, task))
    url, home = (elsewhere.env[f"TOEDAC_{name}"] for name in ("DATABASE_URL", "HOME"))
    with Client(database_url=url, home=home, embedding_model="none") as client:
        for move in (client.standing, client.claim):
            with pytest.raises(Refused, match="was imported"):
                move(task)


def test_an_edited_export_is_refused_whole(project, elsewhere, tmp_path):
    good = exported(project, project.run(FIXED)["id"])
    blob = next(p.relative_to(good) for p in (good / "checkpoints").iterdir())
    log = (good / "event.log").read_bytes()
    lines = log.splitlines(keepends=True)
    last = log.replace(b'"status":"completed"', b'"status":"failed"')
    index = (good / "export.json").read_bytes()
    edits = [
        ("was changed", {"event.log": last}),
        ("was changed", {"event.log": b"".join(lines[:-1])}),
        ("was changed", {"event.log": log + lines[-1]}),
        ("was changed", {blob: b"other"}),
        ("is missing", {blob: None}),
        ("leave out *.log", {"event.log": None}),
        ("was added", {"evidence/extra": b"more"}),
        ("line endings of event.log", {"event.log": log.replace(b"\n", b"\r\n")}),
        ("export.json: ", {"export.json": b"{"}),
        ("newer release", {"export.json": b'{"format": 2}'}),
        ("has no export.json", {"export.json": None}),
    ]
    for why, content in (("does not end", last), ("does not follow", b"".join(lines[1:]))):
        fitted = index.replace(*(sha256(each).hexdigest().encode() for each in (log, content)))
        edits.append((why, {"event.log": content, "export.json": fitted}))
    for number, (why, changes) in enumerate(edits):
        copy = shutil.copytree(good, tmp_path / f"copy-{number}")
        for name, content in changes.items():
            (copy / name).unlink() if content is None else (copy / name).write_bytes(content)
        assert why in elsewhere.toedac("import", copy, code=2).stderr
    assert sizes(elsewhere) == (0, 0)

    resealed(good, lambda events: [*events[:-1], events[-1] | {"command": "other"}])
    assert "another history" in project.toedac("import", good, code=2).stderr


def test_a_forged_export_can_neither_stop_the_projections_nor_write_outside_a_fork(
    project, elsewhere, tmp_path
):
    done = project.run(FIXED | {"fixes": [{"run": "true"}, *FIXED["fixes"]]})
    good = exported(project, done["id"])

    def beyond_an_integer(events):
        for event in events:
            event["data"].get("handling", {}).update(place=2**40)
        return events

    resealed(forged := shutil.copytree(good, tmp_path / "forged"), beyond_an_integer)
    assert "do not fit" in elsewhere.toedac("import", forged, code=2).stderr
    assert sizes(elsewhere) == (0, 0)

    key = sha256(b"on\n").hexdigest()
    hostile = [
        {"files": {"../escaped": key}},
        {"files": {"out/escaped": key}, "links": {"out": str(tmp_path)}},
        {"files": {".git/config": key}},
    ]
    contents = [json.dumps(each | {"stored": True}).encode() for each in hostile]
    versions = []

    def swap_checkpoints(events):
        holding = [e for e in events if e["type"] in ("target.fixed", "failure.recorded")]
        for event, content in zip(holding, contents, strict=True):
            (good / "evidence" / sha256(content).hexdigest()).write_bytes(content)
            event["data"].get("failure", event["data"])["workspace"] = sha256(content).hexdigest()
            versions.append(event["version"])
        return events

    resealed(good, swap_checkpoints)
    elsewhere.toedac("import", good)
    for at in versions:
        refused = elsewhere.toedac(
            "fork", done["id"], "--at", at, "--into", tmp_path / "f", "--trust", code=2
        )
        assert "the checkpoint" in refused.stderr
    assert not (tmp_path / "escaped").exists() and not (tmp_path / "f").exists()


def test_an_export_survives_zip_and_git(project, elsewhere, tmp_path):
    project.write("windows.txt", b"a\r\nb\n")
    folder = exported(project, project.run({"task": CHILD})["children"][0])
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, folder.name)
    assert "unpack it" in elsewhere.toedac("import", packed, code=2).stderr
    shutil.unpack_archive(packed, tmp_path / "unpacked")
    assert len(elsewhere.json("import", tmp_path / "unpacked")["added"]) == 2

    (tmp_path / "unpacked/.gitignore").write_text("*.log\n")
    git = "git -c core.autocrlf=true -c user.name=t -c user.email=t@example.org"
    script = f"git init -q && {git} add -A && {git} commit -qm all && {git} clone -q . ../clone"
    subprocess.run(script, shell=True, cwd=tmp_path / "unpacked", check=True, capture_output=True)
    assert elsewhere.json("import", tmp_path / "clone/export")["events"] == 0


def test_a_purged_blob_is_gone_for_all_stays_gone_and_every_reader_copes(
    project, elsewhere, tmp_path
):
    project.write("leak.txt", "harmless\n" * 400 + "the leaked words\n" + "harmless\n" * 4000)
    other = project.run("true")
    first = project.run("cat leak.txt; test -e go", code=3)
    task, key = first["id"], sha256((project.folder / "leak.txt").read_bytes()).hexdigest()
    assert key in [item["hash"] for item in project.json("evidence", other["id"], "--files")]
    then = project.json("show", task, "--at", first["version"])

    purged = project.json("evidence", task, key[:8], "--purge", "--reason", "a leak")
    assert purged["shared_with"] == [other["id"]]
    event = project.json("timeline", task)[-1]
    assert (event["data"]["reason"], event["actor"]["role"]) == ("a leak", "owner")
    assert "already" in project.toedac("evidence", task, key, "--purge").stdout
    assert "purged by" in project.toedac("evidence", other["id"], key, code=2).stderr
    assert project.json("show", task, "--at", first["version"]) == then

    project.answer(first, "--approve")
    project.answer(project.resume(first, code=3), "--fix", "touch go")
    project.resume(first)
    assert b"the leaked words" not in project.stored_bytes()
    verified = project.json("verify", task)
    assert verified["evidence"] == [] and "a leak" in verified["purged"][0]
    forked = project.json("fork", task, "--at", first["version"], "--into", tmp_path / "fork")
    assert forked["left_out"] == {"leak.txt": "purged"}

    elsewhere.toedac("import", exported(project, task))
    assert elsewhere.json("verify", task) == verified
    shutil.copy(project.folder / "leak.txt", elsewhere.folder)
    assert b"the leaked words" in elsewhere.evidence(elsewhere.run("cat leak.txt"), "attempt 1")
    elsewhere.toedac("evidence", task, key, "--purge")
    assert b"the leaked words" not in elsewhere.stored_bytes()
    assert elsewhere.json("timeline", task) == project.json("timeline", task)


def test_what_replay_needs_cannot_be_purged_and_damage_is_not_taken_for_a_purge(project, tmp_path):
    project.write("a.txt", "one\n")
    changed = [{"id": "changed", "diff": "*.txt"}]
    task = project.run("true", criteria=changed, inputs={"LONG": "x" * 20_000}, code=4)
    blobs = {item["name"]: item["hash"] for item in project.json("evidence", task["id"])}
    [(data,)] = project.sql(
        "SELECT hash FROM toedac.blobs WHERE position('{\"thread' IN content) = 1"
    )
    for key, why in ((data, "to be replayed"), (blobs["workspace at the start"], "only paths")):
        assert why in project.toedac("evidence", task["id"], key, "--purge", code=2).stderr
    assert "needs a HASH" in project.toedac("evidence", task["id"], "--purge", code=2).stderr

    project.toedac("evidence", task["id"], blobs["files at the start"], "--purge")
    assert "were purged" in project.resume(task, code=3)["criteria"][0]["detail"]

    key = sha256(b"one\n").hexdigest()
    project.sql(
        "SET session_replication_role = replica", f"DELETE FROM toedac.blobs WHERE hash = '{key}'"
    )
    assert "(file: a.txt) is missing" in project.json("verify", task["id"], code=1)["evidence"][0]
    assert "missing" in project.toedac("export", task["id"], tmp_path / "out", code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_large_checkpoint_travels_whole_and_its_parts_cannot_be_purged(project, log, elsewhere):
    for number in range(300):
        project.write(f"src/{number}.txt", str(number))
    done = project.run("echo new > src/7.txt")
    assert done["changes"]["changed"] == ["src/7.txt"]
    folder = exported(project, done["id"])
    part = next(p for p in (folder / "checkpoints").iterdir() if b'"src/7.txt"' in p.read_bytes())
    with pytest.raises(Refused, match="a part of a manifest"):
        purge(log, done["id"], part.name, Actor(role="owner", name="me"))
    elsewhere.json("import", folder)
    assert elsewhere.json("verify", done["id"]) == project.json("verify", done["id"])
    into = project.folder.parent / "fork"
    elsewhere.json("fork", done["id"], "--at", done["version"] - 1, "--into", into, "--trust")
    assert len(list(into.glob("src/*"))) == 300 and (into / "src/7.txt").read_text() == "new\n"
