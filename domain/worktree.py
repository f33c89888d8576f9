"""A task that works on a branch of its own, in a git worktree that toedac has made."""

from toedac.domain.base import Model


class Worktree(Model):
    """Where such a task works."""

    branch: str
    """Its branch."""
    folder: str
    """The worktree's root."""
    git_dir: str
    """Git's own folder for it. The `.git` in the worktree is not trusted to name that."""
    checkout: str
    """The root of the checkout from which it was made."""
    base: str
    """The commit at which the task began."""


class Commit(Model):
    """What was committed when it completed."""

    hash: str | None = None
    """Absent if nothing had changed, or git refused."""
    left_out: dict[str, str] | None = None
    """Changed files that it lacks, and why."""
    error: str | None = None
    """Why git refused."""
