"""What happens to a task's files while it is not at work."""

from toedac.domain.base import Digest
from toedac.domain.events.base import Blobs, Event


class FilesFound(Event, name="files.found"):
    """A later session looked at the workspace before it ran anything."""

    workspace: Digest
    """Its checkpoint. What differs from the session before is not the task's doing."""

    def blobs(self) -> Blobs:
        yield "workspace at a resume", self.workspace


class FilesReverted(Event, name="files.reverted"):
    """The owner took back what the task had done to files."""

    paths: tuple[str, ...]
    """Those that are as they were before, from now on."""
    refused: tuple[str, ...] = ()
    """Those that could not be put back."""
