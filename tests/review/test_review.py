"""Endings, diff, revert and --worktree, through the command."""

import shutil
import subprocess
from pathlib import Path

import pytest
from trees import commit_all, git, tree

from harness import Project, needs_sandbox
from serving import serving

pytestmark = pytest.mark.slow


def named(report):
    return {kind: paths for kind, paths in report["changes"].items() if paths}


def test_an_agent_that_deleted_the_tests_is_reviewed_reverted_and_resumed(project):
    for name in ("tests/test_a.py", "src/app.py", "notes.md", "draft.txt"):
        project.write(name, f"{name}\n")
    does = "rm -r tests; printf '\\351\\r\\n' >> src/app.py; echo draft.txt > .gitignore"
    task = project.task({"agent": {"command": does}}, target={"protect": ["tests/"]})
    commit_all(project.folder)
    git(project.folder, "rm", "-q", "--cached", "draft.txt")
    project.write("src/app.py", "mine\n")
    before = tree(project.folder)
    assert "deleted  tests/test_a.py" in project.toedac("run", task, code=4).stdout
    task = project.latest()["id"]
    changes = {"added": [".gitignore"], "changed": ["src/app.py"], "deleted": ["tests/test_a.py"]}
    assert named(project.show(task)) == changes
    patch = project.toedac("diff", task).raw
    assert b" mine\n+\xe9\r\n" in patch
    git(project.folder, "apply", "-R", "--check", given=patch)

    inside = Project(project.folder / "src", **project.env)
    assert "changed nothing at src/tests" in inside.toedac("revert", task, "tests", code=2).stderr
    assert inside.json("revert", task, "../tests")["reverted"] == ["tests/test_a.py"]
    project.write("notes.md", "edited while it rested\n")
    done = project.json("resume", task)
    assert named(done) == {"added": [".gitignore"], "changed": ["src/app.py"]}

    project.write(".gitignore", "mine")
    assert project.json("revert", task, code=1)["refused"] == {".gitignore": "it has changed since"}
    assert tree(project.folder).items() - before.items() == {
        (name, tree(project.folder)[name]) for name in (".gitignore", "notes.md")
    }
    reverts = [event["paths"] for event in project.events(done, "files.reverted")]
    assert reverts == [["tests/test_a.py"], ["src/app.py"]]


def test_a_cancelled_parent_has_its_childrens_changes_and_not_what_was_undone(project):
    project.beside("other").task("touch far", name="far.json")
    project.task("touch early", {"run": "touch late", "approval": True}, name="part/near.json")
    undone = {"run": "touch undone", "undo": "rm undone; touch by-undo"}
    parent = project.run(undone, {"task": "../other/far.json"}, {"task": "part/near.json"}, code=3)
    assert named(parent) == {"added": ["../other/far", "part/early", "undone"]}
    project.answer(parent, "--approve")
    project.json("resume", parent["children"][1])
    project.write("mine")
    cancelled = project.json("cancel", parent["id"])
    assert named(cancelled) == {"added": ["../other/far", "by-undo", "part/early", "part/late"]}
    assert "../other/far: it is outside" in project.toedac("diff", parent["id"]).stderr
    assert len(project.client().revert(parent["id"]).reverted) == 4
    assert project.exists("mine") and not project.exists("../other/far")


def test_a_running_task_and_its_own_process_are_refused_and_a_dead_one_is_paused_first(project):
    tries = f"{project.program()} revert $TOEDAC_TASK 2> told; kill -9 $PPID"
    project.toedac("run", project.task(tries), code=-9)
    assert "may not revert" in project.lines("told")[0]
    task = project.latest()["id"]
    assert "toedac pause" in project.toedac("revert", task, code=2).stderr
    assert named(project.json("pause", task)) == {"added": ["told"]}


@pytest.mark.parametrize("flags", [(), pytest.param(("--sandbox",), marks=needs_sandbox)])
def test_a_worktree_leaves_the_checkout_alone_and_commits_on_completion(project, flags):
    project.write("shared.txt", "committed\n")
    commit_all(project.folder)
    project.write("shared.txt", "uncommitted\n")
    part = Project(project.folder / "part", **project.env)
    work = {"run": "git log -1 && cp ../shared.txt copy.txt", "approval": True}
    task = part.task(work, criteria=[{"id": "copied", "run": "cat copy.txt"}], goal="Copy it")

    def checkout():
        own = [(project.folder / ".git" / name).read_bytes() for name in ("index", "HEAD")]
        return tree(project.folder), own, git(project.folder, "rev-parse", "HEAD")

    before = checkout()
    told = part.toedac("run", task, "--worktree", *flags, code=3)
    assert "not in the worktree: shared.txt" in told.stderr and "The work is in" in told.stdout
    part.answer(part.show(part.latest()["id"]), "--approve")
    done = part.json("resume")
    first, branch = done["id"], done["worktree"]["branch"]
    assert checkout() == before and done["project"] == "work"
    shown = git(project.folder, "show", branch)
    evidence = done["criteria"][0]["evidence"][0][:12]
    assert all(text in shown for text in ("Copy it", "cat copy.txt", evidence, "+committed"))
    git(project.folder, "apply", "--check", given=part.toedac("diff", done["id"]).raw)
    if flags:
        return

    for gone in (False, True):
        if gone:
            shutil.rmtree(done["worktree"]["folder"])
        done = part.json("continue", done["thread"], part.task(f"touch {gone}", name="next.json"))
        assert done["worktree"]["branch"] == branch and named(done) == {"added": [str(gone)]}
    for command in ("merge", "clean_up"):
        subprocess.run(done["worktree"][command], shell=True, cwd=project.folder, check=True)
    assert part.exists("copy.txt") and part.exists("True") and part.exists("False")
    assert not Path(done["workspace"]).exists()
    assert "git merge" not in part.toedac("show", done["id"]).stdout

    # The thread moves to the checkout, and its first task's id still names all of it.
    back = part.task("touch back", criteria=[{"id": "back", "file": "back"}], name="next.json")
    part.json("continue", done["id"], back, "--workspace", ".")
    broken = part.json("continue", first, part.task("rm back", name="next.json"), code=None)
    assert broken["missing_evidence"] == ["back"]


def test_a_follow_up_neither_commits_nor_stores_a_secret_that_it_does_not_know(project):
    project.write("a", "")
    commit_all(project.folder)
    leak = project.task("echo $API_TOKEN > leak")
    done = project.json("run", leak, "--worktree", API_TOKEN="only-in-the-first-shell")
    for work, committed in (("touch b", "b"), ("touch c", "c"), ("echo clean > leak", "leak")):
        done = project.json("continue", done["id"], project.task(work))
        shown = git(project.folder, "show", "--name-only", "--format=", done["worktree"]["branch"])
        assert shown.split() == [committed]
    assert "only-in" not in project.toedac("diff", done["id"]).stdout


def test_the_patch_and_a_revert_over_http_and_in_the_console(project):
    task = project.run("echo '<b>' > one; touch two")["id"]
    patch = project.client().diff(task).content
    with serving(project) as served:
        viewer, owner = served.api("viewer"), served.api()
        assert viewer.get(f"/tasks/{task}/patch").content == patch
        assert viewer.get(f"/tasks/{task}/changes").json()["patch"] == patch.decode()
        assert served.api("approver").post(f"/tasks/{task}/revert").status_code == 403
        assert owner.post(f"/tasks/{task}/revert", json={"paths": ["two"]}).json()["reverted"]
        console = served.client(headers={"Origin": served.url}, follow_redirects=True)
        console.get(served.link)
        assert "<code>one</code>" in console.get(f"/tasks/{task}").text
        assert "+&lt;b&gt;" in console.get(f"/tasks/{task}/changes").text
        assert console.get(f"/tasks/{task}/patch").content == patch
        assert "Reverted 1 file." in console.post(f"/tasks/{task}/changes").text
    assert not project.exists("one") and not project.exists("two")
