"""All the blobs that belong to a task: those that its events cite, and its checkpoints' files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pydantic import ValidationError

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Unreadable
from toedac.domain.events import ChildReturned, Forked
from toedac.domain.forking import checkpoint_in
from toedac.storage.codec import Entry, data_blob

_FOR_FILES = "to compare and fork its files: it holds only paths and hashes"


@dataclass
class Holdings:
    labels: dict[str, str] = field(default_factory=dict)
    """By hash, what each was when it first came up. Checkpoints' files are not among them."""
    checkpoints: dict[str, int] = field(default_factory=dict)
    """The task's own, with the event that first had each."""
    needed: dict[str, str] = field(default_factory=dict)
    """Those that the task cannot do without, and what for."""

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Holdings":
        holdings = cls()
        for entry in entries:
            holdings.add(entry)
        return holdings

    def add(self, entry: Entry) -> None:
        event, version = entry.record.data, entry.originator_version
        for label, cited in event.blobs():
            self.labels.setdefault(cited, label)
        if key := data_blob(entry.stored):
            self.labels[key] = f"the data of event {version}"
            self.needed[key] = "to be replayed"
        if key := checkpoint_in(event):
            self.checkpoints.setdefault(key, version)
            self.needed[key] = _FOR_FILES
        if isinstance(event, Forked) and event.baseline:
            self.needed[event.baseline.workspace] = _FOR_FILES
        if isinstance(event, ChildReturned) and event.checkpoint:
            self.needed[event.checkpoint] = _FOR_FILES

    def files(self, get: Callable[[str], bytes]) -> dict[str, tuple[str, int]]:
        """By hash, a path that had that content, and the first event whose checkpoint holds it."""
        found: dict[str, tuple[str, int]] = {}
        for checkpoint, version in self.checkpoints.items():
            for path, key in read_checkpoint(get, checkpoint).contents.items():
                found.setdefault(key, (path, version))
        return found


def read_checkpoint(get: Callable[[str], bytes], key: str) -> Checkpoint:
    try:
        return Checkpoint.model_validate_json(get(key))
    except ValidationError:
        raise Unreadable(f"blob {key} is not a checkpoint that this release can read") from None
