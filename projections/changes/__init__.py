"""What a task has changed: the differences within its stretches of work, added up."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from toedac.domain.changes import ChangedFiles, Stretch
from toedac.domain.checkpoint import FILE_MODE, Checkpoint, Omission, changes
from toedac.domain.errors import Pruned
from toedac.domain.state import TaskState
from toedac.domain.text import pack_path, unpack_path
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log


class FileState(NamedTuple):
    hash: str
    """As in a manifest."""
    mode: int | None
    link: str | None
    lacking: Omission | Literal["not stored"] | None
    """Why the checkpoint does not have its content."""


class Edit(NamedTuple):
    before: FileState | None
    after: FileState | None


class ChangedFile(NamedTuple):
    path: str
    """From the task's workspace."""
    folder: str
    """The workspace that holds it, which may be a child's."""
    key: str
    """Its path there."""
    edits: tuple[Edit, ...]
    """More than one if someone else changed it in between."""

    @property
    def kind(self) -> str:
        if self.edits[-1].after is None:
            return "deleted"
        return "added" if self.edits[0].before is None else "changed"


def changed_files(
    get: Callable[[str], bytes],
    state: TaskState,
    descendants: Iterable[TaskState],
    read: Callable[[str], Checkpoint] | None = None,
) -> list[ChangedFile]:
    """By path. A stretch that is not over counts up to its latest checkpoint.

    ``read`` is for a caller that has the checkpoints at hand.
    """
    read = read or lru_cache(maxsize=2)(partial(read_checkpoint, get))
    found: dict[str, ChangedFile] = {}
    for stretch, task in _stretches(state, descendants):
        for path in stretch.reverted:
            found.pop(_from(state.workspace, task.workspace, path), None)
        if stretch.start == stretch.end and not found:
            continue
        start, end = read(stretch.start), read(stretch.end)
        if task.left:  # An outside agent has worked in that worktree before its task got there.
            start = start.model_copy(update={"files": start.manifest})
        keys = {_from(task.workspace, state.workspace, path) for path in found}
        keys.update(_differing(start, end))
        for key in (key for key in keys if key in start.files or key in end.files):
            edit = Edit(file_in(start, key), file_in(end, key))
            path = _from(state.workspace, task.workspace, key)
            if (earlier := found.get(path)) or not alike(*edit):
                edits = _joined(earlier.edits if earlier else (), edit)
                if not (_unseen(start, key) or _unseen(end, key)):
                    found[path] = ChangedFile(path, task.workspace, key, edits)
        for path, file in found.items():  # Those that it added, and someone else has removed.
            absent = file.key not in start.files and file.key not in end.files
            if absent and file.folder == task.workspace and not _unseen(start, file.key):
                found[path] = file._replace(edits=_joined(file.edits, Edit(None, None)))
    return [found[path] for path in sorted(found) if found[path].edits]


def changed_folders(
    get: Callable[[str], bytes], state: TaskState, descendants: Iterable[TaskState]
) -> tuple[set[Path], dict[Path, int]]:
    """Those that it has made, and those that it has removed, with their permissions."""
    first: dict[Path, int | None] = {}
    there: dict[Path, bool] = {}
    for stretch, task in _stretches(state, descendants):
        start, end = read_checkpoint(get, stretch.start), read_checkpoint(get, stretch.end)
        for key in start.folders.keys() ^ end.folders.keys():
            if not (_unseen(start, key) or start.overlooks(f"{key}/") or end.overlooks(f"{key}/")):
                folder = Path(unpack_path(task.workspace), unpack_path(key))
                first.setdefault(folder, start.folders.get(key))
                there[folder] = key in end.folders
    made = {folder for folder, mode in first.items() if mode is None and there[folder]}
    return made, {f: mode for f, mode in first.items() if mode is not None and not there[f]}


def changes_so_far(log: Log, state: TaskState, below: Iterable[TaskState]) -> ChangedFiles | None:
    """From its checkpoints if no ending has them: it runs, has crashed, or is of release 0.1.0."""
    trail = state.trail
    if state.attached:
        return None
    if trail.reported is not None and not (state.session and trail.start != trail.latest):
        return trail.reported
    try:
        return marked(names_of(changed_files(log.blobs.get, state, below)), state)
    except Pruned:
        return None


def marked(changes: ChangedFiles, state: TaskState) -> ChangedFiles:
    """With those that the owner has reverted."""
    named = {*changes.added, *changes.changed, *changes.deleted}
    reverted = () if state.session else tuple(p for p in state.trail.reverted if p in named)
    return changes.model_copy(update={"reverted": reverted})


def names_of(files: Sequence[ChangedFile]) -> ChangedFiles:
    kinds = ("added", "changed", "deleted")
    return ChangedFiles(**{k: tuple(f.path for f in files if f.kind == k) for k in kinds})


def file_in(checkpoint: Checkpoint, key: str) -> FileState | None:
    if (found := checkpoint.files.get(key)) is None:
        return None
    link = found.removeprefix("link:") if found.startswith("link:") else checkpoint.links.get(key)
    if link is not None:
        return FileState(f"link:{link}", None, link, checkpoint.left_out.get(key))
    lacking = checkpoint.left_out.get(key) if checkpoint.stored else "not stored"
    return FileState(
        found, checkpoint.modes.get(key, None if lacking else FILE_MODE), None, lacking
    )


def alike(one: FileState | None, other: FileState | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.hash == other.hash and (one.mode == other.mode or None in (one.mode, other.mode))


def _stretches(
    state: TaskState, descendants: Iterable[TaskState]
) -> list[tuple[Stretch, TaskState]]:
    found = [(stretch, state) for stretch in state.trail.closed(state.at).stretches]
    for task in descendants:
        numbered = enumerate(task.trail.stretches)
        found += [(each, task) for place, each in numbered if place not in task.trail.enclosed]
    return sorted(found, key=lambda pair: pair[0].at)


def _differing(start: Checkpoint, end: Checkpoint) -> Iterator[str]:
    yield from changes(start.files, end.files)
    yield from changes(start.modes, end.modes)
    yield from changes(start.links, end.links)


def _joined(earlier: tuple[Edit, ...], edit: Edit) -> tuple[Edit, ...]:
    if earlier and alike(earlier[0].before, edit.before):  # Someone has put it back.
        earlier = ()
    if earlier and alike(earlier[-1].after, edit.before):
        earlier, edit = earlier[:-1], Edit(earlier[-1].before, edit.after)
    return earlier if alike(*edit) else (*earlier, edit)


def _unseen(checkpoint: Checkpoint, key: str) -> bool:
    """Whether it is ignored or overlooked, so that the checkpoint cannot tell what it was like."""
    if checkpoint.left_out.get(key) == "ignored" or checkpoint.overlooks(key):
        return True
    path = PurePosixPath(unpack_path(key))
    return any(pack_path(str(each)) in checkpoint.ignored for each in (path, *path.parents))


def _from(workspace: str, folder: str, key: str) -> str:
    if folder == workspace:
        return key
    place = f"{unpack_path(folder)}/{unpack_path(key)}"
    return pack_path(os.path.relpath(place, unpack_path(workspace)))
