import subprocess

import pytest

pytestmark = pytest.mark.slow


def changes(project, task, *points):
    found = project.json("diff", task, *points)["changes"]
    return {(c["part"], c["name"]): (c["before"], c["after"]) for c in found}


def test_diff_names_what_changed_in_either_direction(project):
    gives = {"run": "echo N=1 >> $TOEDAC_OUTPUT", "outputs": ["N"]}
    flaky = {"run": "cat ok", "fixes": [{"run": "touch ok"}]}
    waiting = project.run(gives, flaky, budget={"attempts": 1}, code=3)
    task, request = waiting["id"], waiting["requests"][0]
    assert changes(project, task, 1, waiting["at"])["variables", "N"] == (None, "1")
    project.answer(waiting, "--budget", "attempts=3")
    done = project.resume(waiting)
    forwards = changes(project, task, waiting["version"], done["version"])
    assert forwards["task", "status"] == ("needs_input", "completed")
    assert forwards["budget", "attempts"] == (1, 3)
    assert forwards["requests", request["id"]] == (request["question"], None)
    assert [side["status"] for side in forwards["actions", "b"]] == ["failed", "succeeded"]
    assert [side["status"] for side in forwards["criteria", "ok"]] == ["unchecked", "met"]
    assert not {("actions", "a"), ("variables", "N"), ("plan", "b")} & set(forwards)
    backwards = changes(project, task, done["version"], waiting["version"])
    assert backwards == {key: (new, old) for key, (old, new) in forwards.items()}
    assert changes(project, task, 5, 5) == {}
    told = project.toedac("diff", task, waiting["version"], done["version"]).stdout
    assert "needs_input → completed" in told
    assert f"{request['id'][:8]}  closed: b failed" in told
    for point in ("0", "999", "2001-01-01", "noon"):
        assert point in project.toedac("diff", task, 1, point, code=2).stderr


def test_diff_shows_an_amended_plan_and_target(project):
    waiting = project.run("false", code=3)
    criteria = [{"id": "new", "run": "true"}]
    project.toedac("amend", waiting["id"], project.task("true", ":", criteria=criteria, goal="New"))
    found = changes(project, waiting["id"], waiting["version"], project.resume(waiting)["version"])
    assert [side["run"] for side in found["plan", "a"]] == ["false", "true"]
    assert (found["plan", "b"][0], found["target", "criterion:ok"][1]) == (None, None)
    assert found["target", "goal"] == ("Do the job", "New")


def test_diff_of_files_is_a_patch_that_applies(project, tmp_path):
    originals = {"text": "one\ntwo\x0c\nthree", "gone": "bye\n", "same": "x\n"}
    copy = project.beside("copy")
    for name, content in originals.items():
        project.write(name, content.encode())
        copy.write(name, content.encode())
    work = (
        "printf 'one\\n2\\033[2J\\nthree' > text; rm gone; echo hi > new; printf 'a\\0' > binary; "
        "ln -s text link; seq 200000 > big"
    )
    report = project.run(work)
    files = project.json("diff", report["id"], 1, report["version"], "--files")["files"]
    big, *rest = files["changes"]
    assert (big["path"], big["patch"]) == ("big", None)
    assert [(c["path"], c["change"], c["no_patch"]) for c in rest] == [
        ("binary", "added", "binary"),
        ("gone", "deleted", None),
        ("link", "added", "not stored"),
        ("new", "added", None),
        ("text", "changed", None),
    ]
    patch = "".join(c["patch"] or "" for c in rest)
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=copy.folder, check=True)
    assert {file.name: file.read_bytes() for file in copy.folder.iterdir()} == {
        name: (project.folder / name).read_bytes() for name in ("text", "new", "same")
    }
    told = project.toedac("diff", report["id"], 1, report["version"], "--files").stdout
    assert "\n+2\\x1b[2J\n" in told
    assert "Both points have" in project.toedac("diff", report["id"], 4, 7, "--files").stdout


def test_a_fork_is_compared_from_the_files_that_it_was_given(project):
    project.write("given", "x")
    done = project.run("echo made > made")
    fork = project.json("fork", done["id"], "--at", 6, "--into", project.folder.parent / "fork")
    last = project.resume(fork)["version"]
    files = project.json("diff", fork["id"], 1, last, "--files")["files"]
    assert [(c["path"], c["change"]) for c in files["changes"]] == [("made", "added")]
