"""One writer's view of a task: commands are decided at once, and committed together."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count

from toedac.domain.commands import Command, Intent
from toedac.domain.decide import decide
from toedac.domain.errors import Refused, Superseded
from toedac.domain.events import Event
from toedac.domain.evolve import evolve
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.work import Actor
from toedac.engine import faults
from toedac.storage.blobs import digest
from toedac.storage.codec import Stream
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log, advance

Listener = Callable[[Record[Event]], None]


class Overtaken(Refused):
    """Someone else's event came first, and now the command is refused."""


class Journal:
    def __init__(self, log: Log, stream: Stream, actor: Actor, listener: Listener | None = None):
        self.state: TaskState = stream.state
        """Includes what has been issued and not yet committed."""
        self.epoch: int | None = None
        self._log, self._stored, self._actor, self._listener = log, stream, actor, listener
        self._pending: list[tuple[Command, list[Record[Event]]]] = []
        self._blobs: dict[str, bytes] = {}
        self._tidying: list[Callable[[], None]] = []
        self._ids = map(f"{new_id()[:12]}-{{}}".format, count(1))

    def issue(self, intent: Intent) -> None:
        self._decide(Command(next(self._ids), datetime.now(UTC), self._actor, intent, self.epoch))

    def keep(self, content: bytes) -> str:
        """Store bytes with the next events, and return their hash."""
        key = digest(content)
        self._blobs[key] = content
        return key

    def after_commit(self, tidy: Callable[[], None]) -> None:
        self._tidying.append(tidy)

    def blob(self, key: str) -> bytes:
        return self._blobs[key] if key in self._blobs else self._log.blobs.get(key)

    def commit(self) -> None:
        """Must be called before any effect or wait, so that nothing is only in memory then."""
        refusal: Refused | None = None
        while records := [record for _, records in self._pending for record in records]:
            faults.reach("before-commit")
            task = self.state.id
            try:
                heads = self._log.append(records, {task: self._stored.head}, self._cited(records))
            except Conflict:
                refusal = self._catch_up() or refusal
                continue
            before, self._stored = self._stored.state, Stream(self.state, heads[task])
            self._pending = []
            faults.reach("committed")
            self._log.snapshot_if_due(before, self._stored)
            self._tell(records)
        self._pending = []
        while self._tidying:
            self._tidying.pop()()
        if refusal:
            raise refusal if isinstance(refusal, Superseded) else Overtaken(str(refusal))

    def refresh(self) -> None:
        """Commit, and take in what others have appended."""
        self.commit()
        self._catch_up()

    def forget_blobs(self) -> None:
        """Between steps: drop the bytes that are stored already, or that no event refers to."""
        self._blobs = self._cited([record for _, records in self._pending for record in records])

    def _cited(self, records: list[Record[Event]]) -> dict[str, bytes]:
        if not self._blobs:
            return {}
        keys = (key for record in records for _, key in record.data.blobs())
        return {key: self._blobs[key] for key in keys if key in self._blobs}

    def _decide(self, command: Command) -> None:
        records = decide(self.state, command)
        for record in records:
            self.state = evolve(self.state, record)
        self._pending.append((command, records))

    def _catch_up(self) -> Refused | None:
        """Decide the pending commands again, on top of what is stored. Effects are not repeated."""
        entries = list(self._log.entries(self.state.id, after=self._stored.state.version))
        for entry in entries:
            self._stored = advance(self._stored, entry)
        self._tell([entry.record for entry in entries])
        # Finding its own command there means that only the acknowledgement was lost.
        stored = {entry.record.command for entry in entries}
        commands = [command for command, _ in self._pending if command.id not in stored]
        self.state, self._pending = self._stored.state, []
        for command in commands:
            try:
                self._decide(command)
            except Refused as refusal:
                return refusal
        return None

    def _tell(self, records: list[Record[Event]]) -> None:
        if self._listener:
            for record in records:
                self._listener(record)
