"""How a task's workspace differs between two points, as far as the log knows it."""

import json
import re
from difflib import unified_diff
from typing import Literal

from toedac.domain import events as ev
from toedac.domain.base import Model
from toedac.domain.checkpoint import Checkpoint
from toedac.domain.forking import WITH_CHECKPOINT, checkpoint_in
from toedac.projections.decision import record_at
from toedac.projections.queries import SQL
from toedac.storage.log import Log

_WITH_MANIFEST = [event.name for event in WITH_CHECKPOINT]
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


class Files(Model):
    """The difference of two manifests. They are taken at the start, failures and target checks."""

    before: int | None
    """The event whose manifest stands for the first point; null if the task has none."""
    after: int | None
    """The same for the second."""
    changes: tuple[FileChange, ...]
    """By path."""


def compare_files(log: Log, task: str, before: int, after: int) -> Files:
    (first, old), (second, new) = _manifest(log, task, before), _manifest(log, task, after)
    paths = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    sizes = log.blobs.sizes({m[path] for m in (old, new) for path in paths if path in m})
    changes, room = [], _MOST_TEXT
    for path in paths:
        keys = old.get(path), new.get(path)
        told: dict[str, str | None]
        if any(key and key not in sizes for key in keys):
            told = {"no_patch": "not stored"}
        elif (size := sum(sizes[key] for key in keys if key)) > min(_LARGEST_TEXT, room):
            told = {"no_patch": "too large"}
        else:
            room -= size
            patch = _patch(path, *(log.blobs.get(key) if key else None for key in keys))
            told = {"no_patch": "binary"} if patch is None else {"patch": patch}
        how = "added" if path not in old else "deleted" if path not in new else "changed"
        known = {"path": path, "change": how, "before": keys[0], "after": keys[1]}
        changes.append(FileChange.model_validate(known | told))
    return Files(before=first, after=second, changes=tuple(changes))


def _manifest(log: Log, task: str, version: int) -> tuple[int | None, dict[str, str]]:
    """The nearest at or before that version. Before the first, nothing has run yet."""
    while rows := log.database.rows(SQL["last_of_types"], [task, version, _WITH_MANIFEST]):
        if found := _manifest_of(log, task, rows[0]["version"]):
            return found
        version = rows[0]["version"] - 1
    for first in (ev.Forked, ev.TargetFixed):
        if rows := log.database.rows(SQL["next_of_type"], [task, version, first.name]):
            return _manifest_of(log, task, rows[0]["version"]) or (None, {})
    return None, {}


def _manifest_of(log: Log, task: str, version: int) -> tuple[int, dict[str, str]] | None:
    key = checkpoint_in(record_at(log, task, version).data)
    return (version, Checkpoint.model_validate_json(log.blobs.get(key)).files) if key else None


def _patch(path: str, old: bytes | None, new: bytes | None) -> str | None:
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
