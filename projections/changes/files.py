"""How a task's workspace differs between two points, as far as the log knows it."""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff
from typing import Literal, NamedTuple

from toedac.domain.base import Model
from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Pruned
from toedac.domain.events import Event, FilesReverted, UndoFinished
from toedac.domain.forking import WITH_CHECKPOINT, checkpoint_in
from toedac.domain.state import TaskState
from toedac.domain.text import at_most
from toedac.projections.changes import alike, changed_files, file_in
from toedac.projections.decision import record_at
from toedac.projections.family import descendants
from toedac.storage.blobs import Blobs
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log
from toedac.storage.queries import SQL

_LARGEST_TEXT, _MOST_TEXT = 2**20, 2**23


class FileChange(Model):
    """One file that differs."""

    path: str
    """Its path in the workspace."""
    change: Literal["added", "changed", "deleted"]
    """What happened to it."""
    before: str | None
    """What the first manifest says of it: a regular file's SHA-256."""
    after: str | None
    """What the second says."""
    patch: str | None = None
    """A unified diff, if both contents are stored and are text."""
    no_patch: Literal["not stored", "binary", "too large"] | None = None
    """Why there is none."""
    permissions: str | None = None
    """As in "755 → 644", if they differ."""


class Files(Model):
    """The difference of two manifests. They are those of the nearest checkpoints."""

    before: int | None
    """The event whose manifest stands for the first point; null if the task has none."""
    after: int | None
    """The same for the second."""
    changes: tuple[FileChange, ...]
    """By path."""
    unrecorded: tuple[int, ...] = ()
    """Undos and reverts that came after one of those checkpoints and before its point, and whose
    effect on files is therefore not shown."""
    pruned: str | None = None
    """Who pruned a checkpoint, and when. Nothing is known of the files then."""

    @property
    def caveat(self) -> str | None:
        if self.pruned:
            return f"Its files were {self.pruned}, so they cannot be compared."
        if not self.unrecorded:
            return None
        events = ", ".join(at_most(5, list(map(str, self.unrecorded))))
        return (
            f"Files were not recorded after the undo or revert at event {events}, "
            "so a change that was taken back may seem to stand."
        )


class _FilesThen(NamedTuple):
    version: int | None
    checkpoint: Checkpoint
    unrecorded: list[int]


def compare_files(log: Log, task: str, before: int, after: int) -> Files:
    try:
        old, new = _files_at(log, task, before), _files_at(log, task, after)
    except Pruned as error:
        return Files(before=None, after=None, changes=(), pruned=error.note)
    return Files(
        before=old.version,
        after=new.version,
        changes=tuple(file_changes(log.blobs, old.checkpoint, new.checkpoint)),
        unrecorded=tuple(sorted({*old.unrecorded, *new.unrecorded})),
    )


def unlike(old: Checkpoint, new: Checkpoint) -> list[str]:
    """The paths with another content or other permissions."""
    paths = sorted(old.files.keys() | new.files.keys())
    return [path for path in paths if not alike(file_in(old, path), file_in(new, path))]


def file_changes(
    blobs: Blobs, old: Checkpoint, new: Checkpoint, paths: Sequence[str] | None = None
) -> list[FileChange]:
    paths = unlike(old, new) if paths is None else paths
    sizes = blobs.sizes({c.files[path] for c in (old, new) for path in paths if path in c.files})
    found, room = [], _MOST_TEXT
    for path in paths:
        keys = old.files.get(path), new.files.get(path)
        told: dict[str, str | None]
        if keys[0] == keys[1]:
            told = {}
        elif any(key and key not in sizes for key in keys):
            told = {"no_patch": "not stored"}
        elif (size := sum(sizes[key] for key in keys if key)) > min(_LARGEST_TEXT, room):
            told = {"no_patch": "too large"}
        else:
            room -= size
            patch = file_patch(path, *(blobs.get(key) if key else None for key in keys))
            told = {"no_patch": "binary"} if patch is None else {"patch": patch}
        modes = [f"{f.mode:o}" for c in (old, new) if (f := file_in(c, path)) and f.mode]
        told["permissions"] = " → ".join(modes) if len(set(modes)) == 2 else None
        how = "added" if keys[0] is None else "deleted" if keys[1] is None else "changed"
        known = {"path": path, "change": how, "before": keys[0], "after": keys[1]}
        found.append(FileChange.model_validate(known | told))
    return found


def nearest_checkpoint(
    log: Log, task: str, version: int, among: Sequence[type[Event]] = WITH_CHECKPOINT
) -> tuple[int, str] | None:
    """Its event and its hash. Before the first nothing has run, so that one stands for earlier."""
    topics = [event.name for event in among]
    wanted = {"task": task, "topics": topics, "version": version}
    for row in log.database.rows(SQL["nearest_of_topics"], wanted):
        if key := checkpoint_in(record_at(log, task, row["version"]).data):
            return row["version"], key
    return None


def _files_at(log: Log, task: str, version: int) -> _FilesThen:
    """The nearest checkpoint, with what the owner has reverted since."""
    if not (found := nearest_checkpoint(log, task, version)):
        return _FilesThen(None, Checkpoint(files={}), [])
    taken, checkpoint = found[0], read_checkpoint(log.blobs.get, found[1])

    def since(kind: type[Event]) -> list[int]:
        wanted = {"task": task, "topics": [kind.name], "version": version}
        rows = log.database.rows(SQL["nearest_of_topics"], wanted)
        return [row["version"] for row in rows if taken < row["version"] <= version]

    undos, reverts, known = since(UndoFinished), since(FilesReverted), True
    if reverts:
        checkpoint, known = _put_back(log, log.load(task, version).state, checkpoint)
    return _FilesThen(max(reverts, default=taken), checkpoint, undos if known else undos + reverts)


def _put_back(log: Log, state: TaskState, taken: Checkpoint) -> tuple[Checkpoint, bool]:
    """Also whether that is all. What became of a file that others changed too is not recorded."""
    changed = changed_files(log.blobs.get, state, descendants(log, state, as_then=True))
    paths = set(state.trail.reverted)
    reverted = [file for file in changed if file.path in paths and file.folder == state.workspace]
    originals = {file.key: file.edits[0].before for file in reverted if len(file.edits) == 1}
    parts = {
        name: {key: value for key, value in getattr(taken, name).items() if key not in originals}
        for name in ("files", "modes", "links", "left_out")
    }
    for key, original in originals.items():
        if original:
            parts["files"][key], parts["modes"][key] = original.hash, original.mode
    return taken.model_copy(update=parts), len(originals) == len(reverted)


def file_patch(path: str, old: bytes | None, new: bytes | None) -> str | None:
    """None if either side is binary."""
    path = json.dumps(path, ensure_ascii=False)[1:-1]  # A line break would end the header.
    if b"\0" in (old or b"") or b"\0" in (new or b""):
        return None
    names = (
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
    )
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(_lines(old), _lines(new), *names)
    )


def _lines(content: bytes | None) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", (content or b"").decode(errors="backslashreplace"))
