"""Moving about in histories. Events never change, so what was folded once is kept in memory."""

import threading
from collections import OrderedDict

from toedac.domain.state import TaskState
from toedac.projections.browsing.queries import SQL
from toedac.projections.evidence import Cited, cite
from toedac.storage.codec import Stream
from toedac.storage.log import Log, advance

_STRIDE = 250
_FAR = 4000
"""Folding this many events takes about as long as reading the largest snapshot."""
_MOST_TASKS, _MOST_EVENTS = 500, 300_000


class Replay:
    """One task's history, with states kept along the stretches that have been visited."""

    def __init__(self, log: Log, task: str) -> None:
        self._log, self._task = log, task
        self._turn = threading.Lock()
        self._kept: dict[int, Stream] = {}
        self._cited: list[Cited] = []
        self._read = 0
        self.reached = 0

    def state(self, version: int) -> TaskState:
        with self._turn:
            stream = self._start(version)
            for entry in self._log.entries(self._task, stream.state.version, version):
                stream = advance(stream, entry)
                if entry.record.version % _STRIDE == 0:
                    self._kept[entry.record.version] = stream
            if version > self.reached:  # The front, from which a running task is followed.
                if self.reached % _STRIDE:
                    self._kept.pop(self.reached, None)
                self._kept[version], self.reached = stream, version
            return stream.state

    def cited(self) -> list[Cited]:
        with self._turn:
            for record in self._log.records(self._task, self._read):
                cite(self._cited, [record])
                self._read = record.version
            return list(self._cited)

    def _start(self, version: int) -> Stream:
        """The nearest state at or before that version: one in memory, or a stored snapshot."""
        near = max((kept for kept in self._kept if kept <= version), default=0)
        if not near or version - near > _FAR:
            [row] = self._log.database.rows(SQL["last_snapshot"], [self._task, version])
            if not near or row["version"] - near > _FAR:
                near = row["version"]
                self._kept[near] = self._log.load(self._task, near)
        return self._kept[near]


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
