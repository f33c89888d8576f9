"""One writer's view of a task: commands are decided at once, and committed together."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import reduce
from itertools import count
from typing import NamedTuple

from toedac.domain.commands import Command, CorrectClock, Intent
from toedac.domain.decide import decide
from toedac.domain.errors import Refused, Superseded, Unreadable
from toedac.domain.events import Event
from toedac.domain.evolve import evolve
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.work import Actor
from toedac.engine.session.stopwatch import Stopwatch
from toedac.execution import faults
from toedac.storage.blobs import digest
from toedac.storage.codec import Stream
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log, advance

Listener = Callable[[Record[Event]], None]


class Overtaken(Refused):
    """Someone else's event came first, and now the command is refused."""


class _Pending(NamedTuple):
    command: Command
    records: list[Record[Event]]
    others: Sequence[Record[Event]]
    """The first events of new streams, which are stored with it or not at all."""
    blobs: dict[str, bytes]


class _Kept(threading.local):
    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}


class Journal:
    def __init__(self, log: Log, stream: Stream, actor: Actor, listener: Listener | None = None):
        if not stream.state.final:
            log.require_own(stream.state.id)
        self.state: TaskState = stream.state
        """Includes what has been issued and not yet committed."""
        self.epoch: int | None = None
        self._log, self._stored, self._actor, self._listener = log, stream, actor, listener
        self._pending: list[_Pending] = []
        self._kept, self._lock, self._depth = _Kept(), threading.RLock(), 0
        self._tidying: list[Callable[[], None]] = []
        self._ids = map(f"{new_id()[:12]}-{{}}".format, count(1))
        self._stopwatch = Stopwatch()

    @property
    def seconds(self) -> float:
        """The running time that a command issued now would find."""
        state, now = self.state, datetime.now(UTC)
        corrected = self._stopwatch.correction(state, now)
        return state.seconds_at(max(now, state.at)) if corrected is None else corrected

    def issue(self, intent: Intent, others: Sequence[Record[Event]] = ()) -> None:
        with self._lock:
            now = datetime.now(UTC)
            try:
                if (seconds := self._stopwatch.correction(self.state, now)) is not None:
                    self._decide(self._command(CorrectClock(seconds), now), (), {})
                self._decide(self._command(intent, now), others, self._kept.blobs)
                if self.epoch == self.state.epoch:
                    self._stopwatch.follow(self.state)
            finally:
                self._commit_if_shared()

    def _command(self, intent: Intent, at: datetime) -> Command:
        return Command(next(self._ids), at, self._actor, intent, self.epoch)

    def begin(self, epoch: int) -> None:
        """From now on, its commands are those of that session's runner."""
        self.epoch = epoch
        self._stopwatch.follow(self.state)

    @contextmanager
    def together(self) -> Iterator[None]:
        """No other thread's command comes in between."""
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                self._commit_if_shared()

    def _commit_if_shared(self) -> None:
        """Among several threads, each must hear of the refusal of its own command."""
        if not self._depth and self.state.spec.parallel > 1:
            self.commit()

    def keep(self, content: bytes) -> str:
        """Hold bytes for the next event that cites them, and return their hash."""
        key = digest(content)
        self._kept.blobs[key] = content
        return key

    def forget_blobs(self) -> None:
        self._kept.blobs = {}

    def blob(self, key: str) -> bytes:
        with self._lock:
            held = (self._kept.blobs, *(pending.blobs for pending in self._pending))
            found = next((blobs[key] for blobs in held if key in blobs), None)
        return self._log.blobs.get_or_note(key) if found is None else found

    def after_commit(self, tidy: Callable[[], None]) -> None:
        with self._lock:
            self._tidying.append(tidy)

    def commit(self, intent: Intent | None = None) -> None:
        """Must be called before any effect or wait, so that nothing is only in memory then."""
        refusal: Refused | None = None
        if intent:
            self.issue(intent)
        with self._lock:
            while any(pending.records for pending in self._pending):
                try:
                    self._append()
                except Conflict:
                    refusal = self._catch_up(expected=True) or refusal
            self._pending = []
            while self._tidying:
                self._tidying.pop()()
        if refusal:
            raise refusal if isinstance(refusal, Superseded) else Overtaken(str(refusal))

    def refresh(self) -> None:
        """Commit, and take in what others have appended."""
        with self._lock:
            self.commit()
            self._catch_up()

    def _append(self) -> None:
        faults.reach("before-commit")
        task, pending = self.state.id, self._pending
        own = [record for each in pending for record in each.records]
        others = [record for each in pending for record in each.others]
        blobs = {key: content for each in pending for key, content in each.blobs.items()}
        heads = self._log.append([*own, *others], {task: self._stored.head}, blobs)
        before, self._stored = self._stored.state, Stream(self.state, heads[task])
        self._pending = []
        faults.reach("committed")
        self._log.snapshot_if_due(before, self._stored)
        self._tell(own)

    def _decide(
        self, command: Command, others: Sequence[Record[Event]], kept: dict[str, bytes]
    ) -> None:
        records = decide(self.state, command)
        # One assignment, since other threads read the state without the lock.
        self.state = reduce(evolve, records, self.state)
        cited = (key for record in records for _, key in record.data.blobs()) if kept else ()
        blobs = {key: kept[key] for key in cited if key in kept}
        self._pending.append(_Pending(command, records, others, blobs))

    def _catch_up(self, expected: bool = False) -> Refused | None:
        """Decide the pending commands again, on top of what is stored. Effects are not repeated."""
        entries = list(self._log.entries(self.state.id, after=self._stored.state.version))
        if expected and not entries:
            raise Unreadable(f"a child of task {self.state.id} exists, unknown to its parent")
        for entry in entries:
            self._stored = advance(self._stored, entry)
        self._tell([entry.record for entry in entries])
        # Finding its own command there means that only the acknowledgement was lost.
        stored = {entry.record.command for entry in entries}
        unstored = [pending for pending in self._pending if pending.command.id not in stored]
        self.state, self._pending = self._stored.state, []
        for pending in unstored:
            try:
                self._decide(pending.command, pending.others, pending.blobs)
            except Refused as refusal:
                return refusal
        return None

    def _tell(self, records: list[Record[Event]]) -> None:
        if self._listener:
            for record in records:
                self._listener(record)
