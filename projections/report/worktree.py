"""Where the work of a task with a worktree is, and what to do with it."""

import shlex

from toedac.domain.base import Model
from toedac.domain.state import TaskState
from toedac.domain.text import at_most, clean, unpack_path
from toedac.domain.worktree import Commit


class WorktreeReport(Model):
    """A task's own branch."""

    branch: str
    """Its name."""
    folder: str
    """The worktree's root."""
    checkout: str
    """The checkout from which it was made, and in which the commands below are to run."""
    base: str
    """The commit at which the task began."""
    commit: str | None
    """The one with the completed work."""
    left_out: dict[str, str]
    """Changed files that the commit lacks, and why."""
    summary: str
    """Where the work is."""
    merge: str | None
    """The command that merges the commit."""
    clean_up: str | None
    """Once the task is over: the command that removes the worktree and the branch."""


def worktree_report(state: TaskState) -> WorktreeReport | None:
    if (worktree := state.worktree) is None:
        return None
    branch, folder = worktree.branch, clean(unpack_path(worktree.folder))
    commit = state.trail.commit or Commit()
    if commit.hash:
        summary = f"Committed {commit.hash[:12]} on the branch {branch}."
    elif commit.error:
        summary = f"The work is in {folder}, and git refused to commit it: {commit.error}"
    elif state.trail.commit:
        summary = f"There was nothing to commit on the branch {branch}."
    else:
        summary = f"The work is in {folder}, on the branch {branch}; only completion commits it."
    if left_out := commit.left_out or {}:
        named = at_most(10, [f"{path} ({why})" for path, why in left_out.items()])
        summary += f" Left out, and only in {folder}: {', '.join(named)}."
    removal = f"git worktree remove --force {shlex.quote(folder)} && git branch -d {branch}"
    return WorktreeReport(
        branch=branch,
        folder=folder,
        checkout=clean(unpack_path(worktree.checkout)),
        base=worktree.base,
        commit=commit.hash,
        left_out=left_out,
        summary=summary,
        merge=commit.hash and f"git merge {branch}",
        clean_up=removal if state.final else None,
    )
