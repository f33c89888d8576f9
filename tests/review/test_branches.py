"""A task's worktree and its commit, with real git."""

import subprocess

import pytest
from trees import GIT_SETTINGS, commit_all, git

from toedac.domain.errors import BadInput
from toedac.execution.git.branches import add_worktree, checkout_of, commit_work

MESSAGE = "Do it\n\nToedac-Task: one\n"


@pytest.fixture
def work(bench, monkeypatch):
    """Runs a script in a new worktree, and then commits."""
    for name, value in GIT_SETTINGS.items():
        monkeypatch.setenv(name, value)
    bench.sh("echo a > kept; echo not-a-real-secret > fixture; mkdir d; touch d/f")
    commit_all(bench.folder)
    bench.sh("for h in pre-commit post-checkout; do echo 'exit 1' > .git/hooks/$h; done")
    bench.sh("chmod +x .git/hooks/*; git config commit.gpgsign true")
    worktree = add_worktree(bench.folder, bench.folder.parent / "tree", "toedac/one")

    def work(script):
        subprocess.run(["sh", "-ec", script], cwd=worktree.folder, check=True)
        return commit_work(worktree, MESSAGE, bench.vault)

    return work


def test_the_commit_has_the_work_without_litter_or_new_secrets(bench, work):
    commit = work(
        "echo b >> fixture; echo not-a-real-secret >> kept; rm -r d; touch d '*' .env x.pyc; "
        "mkdir -p .venv __pycache__; touch .venv/x __pycache__/y; git add .env; git init -q inner"
    )
    assert commit.left_out == {
        "kept": "secret",
        ".env": "secret",
        "inner/": "a repository of its own",
    }
    shown = git(bench.folder, "show", "--name-status", "--no-renames", "--format=%an", "toedac/one")
    assert shown.split() == ["toedac", "A", "*", "A", "d", "D", "d/f", "M", "fixture"]
    assert work("true") == commit, "as after a crash"
    assert git(bench.folder, "status", "--porcelain") == ""


def test_nothing_is_committed_if_nothing_changed(work):
    commit = work("mkdir __pycache__; touch __pycache__/x")
    assert (commit.hash, commit.error) == (None, None)


def test_an_agents_own_commits_are_kept_even_on_another_branch(bench, work):
    git(bench.folder, "config", "user.name", "kim")
    git(bench.folder, "config", "user.email", "kim@example.org")
    own = "git -c core.hooksPath=none switch -qc other; git commit -qnam Own --no-gpg-sign"
    work(f"echo b > kept; {own}; echo gitdir: nowhere > .git")
    log = git(bench.folder, "log", "--format=%an %s", "toedac/one")
    assert log.splitlines() == ["kim Do it", "kim Own", "robin Start"]


def test_a_refusal_of_git_is_told(work):
    commit = work("touch new $(git rev-parse --git-dir)/index.lock")
    assert commit.hash is None and "index.lock" in commit.error


def test_it_takes_a_repository_with_a_commit(bench):
    with pytest.raises(BadInput, match="needs a git repository"):
        checkout_of(bench.folder)
    git(bench.folder, "init", "-q")
    with pytest.raises(BadInput, match="has none yet"):
        add_worktree(bench.folder, bench.folder.parent / "tree", "toedac/one")
