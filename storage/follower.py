"""Keeping tables in step with the log. Rows are committed together with their position."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from eventsourcing.persistence import Tracking
from eventsourcing.postgres import PostgresTrackingRecorder
from psycopg.errors import DataError, IntegrityError, ProgramLimitExceeded

from toedac.domain.errors import Unavailable
from toedac.domain.events import EVENTS, Event
from toedac.domain.record import Record
from toedac.storage.application import BATCH
from toedac.storage.database import Cursor, Database, is_lost_connection, reported
from toedac.storage.files.disks import DiskFull
from toedac.storage.log import Log
from toedac.storage.queries import SQL

_RETRIES = 8


class Logged(NamedTuple):
    position: int
    record: Record[Event]


class Projection(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def events(self) -> Collection[type[Event]]: ...

    def apply(self, cursor: Cursor, batch: Sequence[Logged]) -> None: ...

    def clear(self, cursor: Cursor) -> None: ...


class Positions(PostgresTrackingRecorder):
    """How far each follower has come."""

    def __init__(self, database: Database) -> None:
        super().__init__(database.datastore, tracking_table_name="tracking")

    def of(self, name: str) -> int:
        with reported():
            return self.max_tracking_id(name) or 0

    def claim(self, cursor: Cursor, name: str) -> int:
        """The position, which nobody else can move until this transaction ends."""
        cursor.execute(SQL["lock"], [name])
        return self._max_tracking_id(name, cursor) or 0

    def move(self, cursor: Cursor, name: str, position: int) -> None:
        self._insert_tracking(cursor, Tracking(name, position))

    def rewind(self, cursor: Cursor, prefix: str) -> None:
        cursor.execute(SQL["rewind"], [prefix])


class Follower:
    def __init__(self, log: Log, projection: Projection) -> None:
        self._log, self._projection = log, projection
        self._positions = Positions(log.database)
        # Threads that each held a connection while waiting for the lock would drain the pool.
        self._turn = threading.Lock()

    def catch_up(self, progress: Callable[[int], None] | None = None, behind: int = 0) -> None:
        """Apply what was stored before this call, unless it is only so far ``behind``.

        ``progress`` is told each batch's size.
        """
        name, end, retries = self._projection.name, self._end(), _RETRIES
        while self._positions.of(name) + behind < end:
            try:
                with self._turn, self._log.database.transaction() as cursor:
                    read = self._apply_batch(cursor, self._positions.claim(cursor, name))
            except Unavailable as error:
                # After a restart, each of the pool's connections fails once.
                if not retries or isinstance(error, DiskFull) or not is_lost_connection(error):
                    raise
                retries -= 1
                continue
            if progress:
                progress(read)

    def rebuild(self) -> int:
        """Start again from the first event, and return how many there were.

        It is one transaction, so readers never see half a projection.
        """
        name, total = self._projection.name, 0
        with self._log.database.transaction() as cursor:
            self._positions.claim(cursor, name)
            self._projection.clear(cursor)
            self._positions.rewind(cursor, name)
            while True:
                read = self._apply_batch(cursor, self._positions.claim(cursor, name))
                total += read
                if read < BATCH:
                    return total

    def rehearse(self, cursor: Cursor, records: Sequence[Record[Event]]) -> str | None:
        """Why these events, if they came next, could not be applied. Nothing is changed."""
        self.catch_up()
        # Far beyond any real position, since other events may be stored meanwhile.
        logged = [
            Logged(2**62 + n, r)
            for n, r in enumerate(records)
            if type(r.data) in self._projection.events
        ]
        cursor.execute(SQL["rehearse"])
        try:
            for start in range(0, len(logged), BATCH):
                self._projection.apply(cursor, logged[start : start + BATCH])
        except (DataError, IntegrityError, ProgramLimitExceeded, LookupError, ValueError) as error:
            return str(error).partition("\n")[0]
        finally:
            cursor.execute(SQL["end_rehearsal"])
        return None

    def _end(self) -> int:
        with reported():
            return self._log.application.recorder.max_notification_id() or 0

    def _apply_batch(self, cursor: Cursor, position: int) -> int:
        [ahead] = cursor.execute(SQL["ahead"], [position, BATCH])
        # A type from a newer release is fetched as well, so that decoding refuses it.
        wanted = self._projection.events
        topics = [t for t in ahead["topics"] or () if t not in EVENTS or EVENTS[t] in wanted]
        if topics:
            notifications = self._log.application.notification_log.select(
                position + 1, BATCH, ahead["last"], topics
            )
            decode = self._log.mapper.decode
            self._projection.apply(cursor, [Logged(n.id, decode(n)) for n in notifications])
        if ahead["events"]:
            self._positions.move(cursor, self._projection.name, ahead["last"])
        return int(ahead["events"])
