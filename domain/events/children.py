"""Between a parent and its children."""

from typing import Literal

from pydantic import Field

from toedac.domain.base import Digest
from toedac.domain.budget import Spend
from toedac.domain.checks import Attachment
from toedac.domain.events.base import Blobs, Event


class ChildContinued(Event, name="child.continued", phase="act"):
    """A child that had stopped is driven again."""

    action: str
    """The action that it does."""
    share: Spend
    """The budget that is reserved for it."""


class ChildReturned(Event, name="child.returned", version=2):
    """A child stopped, and what it has not spent is released. Its parent checks for itself."""

    action: str
    """The action that it does."""
    child: str
    """Its id. Its trace is its own history."""
    version: int
    """Its last event."""
    status: Literal["completed", "insufficient_evidence", "needs_input", "failed"]
    """How it stopped."""
    reason: str
    """Why."""
    outputs: dict[str, str] = Field(default_factory=dict)
    """What its actions gave."""
    evidence: tuple[Attachment, ...] = ()
    """From its last target check."""
    artifacts: tuple[Attachment, ...] = ()
    """What its actions produced."""
    not_passed_up: int = 0
    """How many more artifacts and pieces of evidence only its own history has."""
    missing: tuple[str, ...] = ()
    """Its criteria that are not proven."""
    checkpoint: Digest | None = None
    """The manifest of its workspace."""
    spent: Spend
    """All that it has spent so far."""
    suspects: dict[str, str] = Field(default_factory=dict)
    """By child file, it or a descendant if that did not complete after helpers had worked."""
    delegated: bool = False
    """Whether a reasoner or an agent did any of its work."""

    def blobs(self) -> Blobs:
        yield from ((f"child {self.action}: {item.name}", item.hash) for item in self.evidence)
        yield from ((f"artifact: {item.name}", item.hash) for item in self.artifacts)
        if self.checkpoint:
            yield f"child {self.action}: workspace", self.checkpoint


class ChildAwaited(Event, name="child.awaited"):
    """An action waits until a person has answered its child."""

    action: str
    """The action."""
    reason: str
    """The child's reason."""


class Allotted(Event, name="child.allotted"):
    """This task's parent was given more time, and passed it on."""

    time: float
    """The new total, in seconds."""
