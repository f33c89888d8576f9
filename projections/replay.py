"""Moving about in histories. Events never change, so what was folded once is kept in memory."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from toedac.domain import events as ev
from toedac.domain.checks import Attachment
from toedac.domain.state import TaskState
from toedac.storage.codec import Entry, Stream
from toedac.storage.log import Log, advance

_STRIDE = 250
_MOST_TASKS, _MOST_EVENTS = 500, 300_000


class Artifact(NamedTuple):
    version: int
    action: str
    file: Attachment


class Cited(NamedTuple):
    """The first event that refers to a blob."""

    version: int
    name: str


class Replay:
    """One task's history, folded as far as it has been asked for."""

    def __init__(self, log: Log, task: str) -> None:
        self._log, self._task = log, task
        self._turn = threading.Lock()
        self._front: Stream | None = None
        self._checkpoints: list[Stream | None] = [None]
        self._artifacts: list[Artifact] = []
        self._cited: dict[str, Cited] = {}
        self.reached = 0

    def state(self, version: int) -> TaskState:
        with self._turn:
            self._reach(version)
            if self._front and version == self.reached:
                return self._front.state
            stream = self._checkpoints[version // _STRIDE]
        for entry in self._log.entries(self._task, version - version % _STRIDE, version):
            stream = advance(stream, entry)
        assert stream
        return stream.state

    def artifacts(self, version: int) -> list[Artifact]:
        """The latest of each name at that point."""
        with self._turn:
            self._reach(version)
            made = (artifact for artifact in self._artifacts if artifact.version <= version)
            return list({artifact.file.name: artifact for artifact in made}.values())

    def cited(self, version: int) -> dict[str, Cited]:
        """By hash, the blobs that the events up to that point refer to."""
        with self._turn:
            self._reach(version)
            return {key: each for key, each in self._cited.items() if each.version <= version}

    def _reach(self, version: int) -> None:
        if version > self.reached:
            for entry in self._log.entries(self._task, self.reached, version):
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        self._front = advance(self._front, entry)
        event, self.reached = entry.record.data, entry.record.version
        if self.reached % _STRIDE == 0:
            self._checkpoints.append(self._front)
        for name, key in event.blobs():
            self._cited.setdefault(key, Cited(self.reached, name))
        if isinstance(event, ev.ActionChecked | ev.ChildReturned):
            action = event.key.action if isinstance(event, ev.ActionChecked) else event.action
            self._artifacts += (Artifact(self.reached, action, file) for file in event.artifacts)


class Replays:
    """The replays of the tasks that were looked at last."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._turn = threading.Lock()
        self._kept: OrderedDict[str, Replay] = OrderedDict()

    def of(self, task: str) -> Replay:
        with self._turn:
            kept = self._kept
            found = kept.pop(task, None) or Replay(self._log, task)
            while len(kept) >= _MOST_TASKS or sum(r.reached for r in kept.values()) > _MOST_EVENTS:
                kept.popitem(last=False)
            kept[task] = found
            return found

    def descendants(self, root: TaskState, as_then: bool) -> Iterator[TaskState]:
        """What `family.descendants` gives, without folding anything twice."""
        log, due = self._log, list(reversed(root.children))
        while due:
            name = due.pop()
            at = log.version_when(name, root.id, root.version) if as_then else None
            child = self.of(name).state(at or log.last_version(name))
            due += reversed(child.children)
            yield child
