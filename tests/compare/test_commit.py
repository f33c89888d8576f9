"""The commit at a task's start."""

from trees import commit_all, git

from toedac.execution.git import head_of


def test_the_head_of_every_kind_of_folder(tmp_path):
    (part := tmp_path / "part").mkdir()
    assert head_of(part, str) == (None, None)
    git(tmp_path, "init", "-qb", "fix/one")
    assert head_of(part, str) == (None, None)
    (part / "HEAD").write_text("a file that git could take for the name")
    commit_all(tmp_path)
    commit = git(tmp_path, "rev-parse", "HEAD")
    assert head_of(part, str.upper) == (commit, "FIX/ONE")
    git(tmp_path, "checkout", "-q", "--detach")
    assert head_of(part, str) == (commit, None)


def test_a_task_has_the_commit_at_which_it_began_to_run(project):
    client, folder = project.client(), project.folder
    commit_all(folder)
    task = {"target": {"goal": "Go", "criteria": [{"id": "ok", "run": "false"}]}, "plan": []}
    created = client.create(task | {"plan": [{"id": "a", "run": "true"}]}, workspace=folder)
    assert created.commit is None
    git(folder, "commit", "-qm", "Second", "--allow-empty")
    second = git(folder, "rev-parse", "HEAD")
    assert client.resume(created.id).commit == second
    project.toedac("exec", "--", "true")
    assert project.show(project.latest()["id"])["commit"] == second

    git(folder, "commit", "-qm", "Third", "--allow-empty")
    client.amend(created.id, task | {"plan": [{"id": "b", "run": "true"}]})
    ended = client.resume(created.id)
    assert ended.commit == second
    assert client.fork(created.id, ended.version, folder / "fork").commit is None
