"""All the blobs of a task: those that its events cite, and what its checkpoints reach."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Pruned
from toedac.domain.events import AttemptFinished, ChildReturned, Forked
from toedac.domain.forking import checkpoint_in
from toedac.storage.codec import Entry, data_blob
from toedac.storage.trees import joined, nodes

PART = "a part of a manifest"
FOR_FILES = "to compare and fork its files: it holds only paths and hashes"


@dataclass
class Holdings:
    labels: dict[str, str] = field(default_factory=dict)
    """By hash, what each was when it first came up. Checkpoints' parts and files are not here."""
    checkpoints: dict[str, int] = field(default_factory=dict)
    """The task's own, with the event that first had each."""
    needed: dict[str, str] = field(default_factory=dict)
    """Those that the task cannot do without, and what for. It needs its ``parts`` too."""
    manifests: dict[str, None] = field(default_factory=dict)
    """The roots of its checkpoints, and of those of which it has only the paths and hashes."""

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
            self._add_manifest(key)
        if isinstance(event, Forked) and event.baseline:
            self._add_manifest(event.baseline.workspace)
        if isinstance(event, ChildReturned) and event.checkpoint:
            self._add_manifest(event.checkpoint)
        if isinstance(event, AttemptFinished) and event.up:
            self._add_manifest(event.up.files)

    def _add_manifest(self, key: str) -> None:
        self.manifests[key], self.needed[key] = None, FOR_FILES

    def parts(self, get: Callable[[str], bytes]) -> set[str]:
        """The blobs below its manifests' roots. Tasks in the same workspace share most of them."""
        seen: set[str] = set()
        trees = (nodes(past_pruned(get), root, seen) for root in self.manifests)
        return {part for tree in trees for _, node in tree for part in node.parts}

    def files(self, get: Callable[[str], bytes]) -> dict[str, tuple[str, int]]:
        """By hash, a path that had that content, and the first event whose checkpoint holds it."""
        found: dict[str, tuple[str, int]] = {}
        seen: set[str] = set()
        for checkpoint, version in self.checkpoints.items():
            for _, node in nodes(past_pruned(get), checkpoint, seen):
                for path, key in node.contents.items():
                    found.setdefault(key, (path, version))
        return found


def past_pruned(get: Callable[[str], bytes]) -> Callable[[str], bytes]:
    """For reading what is left of a manifest: a part that was pruned seems empty."""

    def part(key: str) -> bytes:
        try:
            return get(key)
        except Pruned:
            return Checkpoint(files={}).encode()

    return part


def read_checkpoint(get: Callable[[str], bytes], key: str) -> Checkpoint:
    return joined([node for _, node in nodes(get, key, set())])
