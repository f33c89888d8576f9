"""Appending to streams, and folding them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from eventsourcing.application import AggregateNotFoundError
from eventsourcing.persistence import IntegrityError, InterfaceError, OperationalError
from eventsourcing.utils import retry

from toedac.domain.errors import NotFound, Refused, Unavailable, Unreadable
from toedac.domain.events import Event
from toedac.domain.evolve import evolve
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.work import Process
from toedac.storage.application import BATCH, TaskApplication, append_parameters
from toedac.storage.blobs import Blobs, digest
from toedac.storage.codec import Entry, RecordMapper, Snapshot, StaleSnapshot, Stream, seal
from toedac.storage.database import Cursor, Database, reported
from toedac.storage.ids import one_match, searchable
from toedac.storage.leases import Leases
from toedac.storage.live import LiveLines
from toedac.storage.queries import SQL

SNAPSHOT_EVERY = 500


class Conflict(Exception):
    """A stream has that version already: from someone else, or from this very append."""


class Log:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.blobs, self.leases = Blobs(database), Leases(database)
        self.live = LiveLines(database)
        self.mapper = RecordMapper(self.blobs)
        with reported():
            self.application = _open(database, self.mapper)

    def append(
        self,
        records: Sequence[Record[Event]],
        heads: Mapping[str, str],
        blobs: Mapping[str, bytes] | None = None,
    ) -> dict[str, str]:
        """Store all or nothing. Takes and returns the hash of each stream's last event."""
        heads, blobs, entries = dict(heads), dict(blobs or {}), []
        for record in records:
            entries.append(seal(record, heads.get(record.stream), blobs))
            heads[record.stream] = digest(entries[-1].stored)
        with reported():
            try:
                # `save` would first make a slow check of each argument's type.
                self.application.events.put(entries, blobs=blobs)
            except IntegrityError as error:
                raise Conflict from error
        return heads

    @contextmanager
    def appending(self, entries: Sequence[Entry]) -> Iterator[Cursor]:
        """Store what is done with the cursor and then the entries, or nothing."""
        with reported():
            try:
                with self.database.datastore.transaction(commit=True) as cursor:
                    yield cursor
                    if stored := [self.mapper.to_stored_event(entry) for entry in entries]:
                        cursor.execute(SQL["append"], append_parameters(stored, {}))
            except IntegrityError as error:
                raise Conflict from error

    def is_imported(self, task: str) -> bool:
        return bool(self.database.rows(SQL["imported"], [task]))

    def require_own(self, task: str) -> None:
        if self.is_imported(task):
            raise Refused(
                f"task {task} was imported, so it can be read here but not run or changed; "
                "`toedac fork` with --trust makes a task of your own from it"
            )

    def entries(self, stream: str, after: int = 0, until: int | None = None) -> Iterator[Entry]:
        while True:
            with reported():
                page = list(self.application.events.get(stream, gt=after, lte=until, limit=BATCH))
            yield from page
            if len(page) < BATCH:
                return
            after = page[-1].originator_version

    def records(self, stream: str, after: int = 0) -> Iterator[Record[Event]]:
        return (entry.record for entry in self.entries(stream, after))

    def naming_processes(
        self, tasks: Iterable[str], pids: Iterable[int]
    ) -> Iterator[Record[Event]]:
        """Those of the tasks' events that hold one of these process ids."""
        patterns = [b'%%"pid":%d,%%' % pid for pid in pids]
        for row in self.database.rows(SQL["naming_processes"], [list(tasks), patterns]):
            [entry] = self.entries(row["task"], row["version"] - 1, row["version"])
            yield entry.record

    def service_processes(self) -> list[tuple[str, Process]]:
        """Each that was ever seen to come up, with its task."""
        rows = self.database.rows(SQL["service_processes"])
        return [(row["task"], Process.model_validate(row["process"])) for row in rows]

    def load(self, task: str, version: int | None = None) -> Stream:
        """The task after that version, or after its last event."""
        try:
            with reported():
                repository = self.application.repository
                found = repository.get(task, version=version, projector_func=self._fold)
        except StaleSnapshot:
            with suppress(Unavailable):
                self.drop_snapshots(task)
            found = self._fold(None, self.entries(task, until=version))
        except AggregateNotFoundError:
            found = None
        if not isinstance(found, Stream):
            raise NotFound(f'there is no task "{task}"')
        return found

    def _fold(self, stream: Stream | None, entries: Iterable[Entry | Snapshot]) -> Stream | None:
        """Takes the snapshots that are missing on its way, as after an import or a rebuild."""
        for entry in entries:
            before = stream
            stream = entry.stream if isinstance(entry, Snapshot) else advance(stream, entry)
            if before and isinstance(entry, Entry) and _is_due(before.state, stream.state):
                with suppress(Unavailable):  # A reader may have no right to write.
                    self._snapshot(stream)
        return stream

    def find_task(self, prefix: str) -> str:
        return self._find("task", "task.created", prefix, "`toedac list` shows them")

    def find_thread(self, prefix: str) -> str:
        return self._find("thread", "thread.opened", prefix, "`toedac threads` shows them")

    def _find(self, kind: str, topic: str, prefix: str, hint: str) -> str:
        wanted = {"prefix": searchable(prefix), "topic": topic}
        rows = self.database.rows(SQL["streams_by_prefix"], wanted)
        return one_match(kind, prefix, [row["id"] for row in rows], hint)

    def version_when(self, task: str, other: str, version: int) -> int:
        """A task's version at the moment when another stream got that version."""
        [row] = self.database.rows(SQL["version_when"], [task, other, version])
        return int(row["version"] or 1)

    def tasks_before(self, task: str) -> int:
        [row] = self.database.rows(SQL["tasks_before"], [task])
        return int(row["tasks"])

    def created(self, task: str) -> datetime:
        return next(self.entries(task, until=1)).record.at

    def last_version(self, task: str) -> int:
        with reported():
            [last] = self.application.recorder.select_events(task, desc=True, limit=1)
        return int(last.originator_version)

    def version_at(self, task: str, moment: datetime) -> int:
        """The last version at or before that moment; 0 if the task did not exist yet."""
        low, high = 0, self.last_version(task)
        while low < high:
            middle = (low + high + 1) // 2
            [entry] = self.entries(task, middle - 1, middle)
            low, high = (middle, high) if entry.record.at <= moment else (low, middle - 1)
        return low

    def snapshot_if_due(self, before: TaskState, stream: Stream) -> None:
        if _is_due(before, stream.state):
            self._snapshot(stream)

    def _snapshot(self, stream: Stream) -> None:
        state = stream.state
        with reported(), suppress(IntegrityError):
            self.application.snapshots.put([Snapshot(state.id, state.version, stream)])

    def drop_snapshots(self, task: str | None = None) -> None:
        self.database.rows(SQL["drop_snapshots"], {"task": task})


def _is_due(before: TaskState, after: TaskState) -> bool:
    # A snapshot's size grows with the plan, so its interval does too.
    interval = max(SNAPSHOT_EVERY, len(after.spec.plan))
    return after.version // interval > before.version // interval


@retry((InterfaceError, OperationalError), max_attempts=10, wait=0.2)
def _open(database: Database, mapper: RecordMapper) -> TaskApplication:
    return TaskApplication(database, mapper)


def import_stream(task: str) -> str:
    """What this installation has to say about a task that it imported."""
    return f"import:{task}"


def advance(stream: Stream | None, entry: Entry) -> Stream:
    state, head = stream or (None, None)
    record = entry.record
    if record.previous != head:
        raise Unreadable(
            f"the history of task {record.stream} was altered before event {record.version}; "
            "`toedac verify` shows the damage"
        )
    return Stream(evolve(state, record), digest(entry.stored))
