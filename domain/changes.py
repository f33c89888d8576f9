"""What a task has done to its workspace's files, and the checkpoints that show it."""

from pydantic import AwareDatetime

from toedac.domain.base import Digest, Model
from toedac.domain.text import at_most
from toedac.domain.worktree import Commit

OUT_OF_REACH = (
    "Ignored files, commits and effects outside the workspace are out of a revert's reach."
)


class ChangedFiles(Model):
    """The files that a task and its children have changed, by their paths in its workspace."""

    added: tuple[str, ...] = ()
    """Those that were not there before."""
    changed: tuple[str, ...] = ()
    """Those with another content or other permissions."""
    deleted: tuple[str, ...] = ()
    """Those that are gone."""
    reverted: tuple[str, ...] = ()
    """Those of the above that the owner has put back since."""

    @property
    def kinds(self) -> dict[str, tuple[str, ...]]:
        """Those that have any, deletions first."""
        kinds = {kind: getattr(self, kind) for kind in ("deleted", "changed", "added", "reverted")}
        return {kind: paths for kind, paths in kinds.items() if paths}

    @property
    def standing(self) -> int:
        """How many have not been reverted."""
        return len(self.added) + len(self.changed) + len(self.deleted) - len(self.reverted)

    def told(self, most: int) -> list[str]:
        """A phrase for each kind, with at most that many names."""
        return [f"{kind} {', '.join(at_most(most, paths))}" for kind, paths in self.kinds.items()]


class Reverted(Model):
    """What came of a revert, by paths in the workspace."""

    task: str
    """The task's id."""
    reverted: tuple[str, ...]
    """The files that were put back or removed."""
    unchanged: tuple[str, ...]
    """Those that had been put back already."""
    refused: dict[str, str]
    """Those that were left as they are, and why."""
    dry_run: bool
    """Whether this is only what would have been done."""


class Closing(Model):
    """The workspace as a session left it."""

    checkpoint: Digest
    """Its files."""
    changes: ChangedFiles
    """What this session and the earlier ones have changed."""
    prefix: str = ""
    """The workspace's path in its repository, if it is a subfolder."""
    enclosed: bool = False
    """Whether an ancestor's checkpoints hold this session's work too."""
    commit: Commit | None = None
    """Of a completed task that has a branch of its own."""


class Stretch(Model):
    """A time in which whatever changed in the workspace was the task's doing."""

    start: Digest
    """The checkpoint before."""
    end: Digest
    """The checkpoint after."""
    at: AwareDatetime
    """When it ended."""
    reverted: tuple[str, ...] = ()
    """What the owner had put back before it."""


class FileTrail(Model):
    """A task's stretches of work. What changes between two of them is the owner's doing."""

    stretches: tuple[Stretch, ...] = ()
    """Those that are over, oldest first."""
    enclosed: tuple[int, ...] = ()
    """The places of those that an ancestor's stretch holds too."""
    start: Digest | None = None
    """Where the present one began."""
    latest: Digest | None = None
    """Its latest checkpoint."""
    changes: ChangedFiles | None = None
    """As the latest session left them; absent if it did not record them."""
    reverted: tuple[str, ...] = ()
    """What the owner has put back since."""
    prefix: str | None = None
    """The workspace's path in its repository."""
    commit: Commit | None = None
    """Of a completed task that has a branch of its own."""

    @property
    def reported(self) -> ChangedFiles | None:
        if self.changes is None:
            untouched = not self.stretches and self.start == self.latest
            return ChangedFiles() if untouched else None
        return self.changes.model_copy(update={"reverted": self.reverted})

    def opened(self, checkpoint: str) -> "FileTrail":
        return self.model_copy(update={"start": checkpoint, "latest": checkpoint})

    def closed(self, at: AwareDatetime, enclosed: bool = False) -> "FileTrail":
        """At its latest checkpoint."""
        if not (self.start and self.latest):
            return self
        stretch = Stretch(start=self.start, end=self.latest, at=at, reverted=self.reverted)
        over = {
            "stretches": (*self.stretches, stretch),
            "enclosed": (*self.enclosed, len(self.stretches)) if enclosed else self.enclosed,
        }
        return self.model_copy(update=over | {"start": None, "latest": None, "reverted": ()})
