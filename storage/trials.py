"""Trials in the log."""

import threading
from datetime import UTC, datetime

from toedac.domain.errors import Refused
from toedac.domain.events import Event
from toedac.domain.record import Record, make_record
from toedac.domain.work import Actor
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log
from toedac.storage.queries import SQL

_PREFIX = "trial:"


def trial_ids(log: Log, prefix: str = "", limit: int | None = None) -> list[str]:
    """The latest first."""
    rows = log.database.rows(SQL["streams_from"], {"prefix": _PREFIX + prefix, "limit": limit})
    return [row["stream"].removeprefix(_PREFIX) for row in rows]


class TrialStream:
    """Any thread may append."""

    def __init__(self, log: Log, trial: str) -> None:
        self.id, self._log, self._name = trial, log, _PREFIX + trial
        entries = list(log.entries(self._name))
        self.records: list[Record[Event]] = [entry.record for entry in entries]
        self._heads = {self._name: digest(entries[-1].stored)} if entries else {}
        self._lock = threading.Lock()

    def append(self, event: Event, actor: Actor) -> None:
        with self._lock:
            at = max([datetime.now(UTC), *(record.at for record in self.records[-1:])])
            record = make_record(event, self._name, len(self.records) + 1, at, new_id(), actor)
            try:
                self._heads = self._log.append([record], self._heads)
            except Conflict:
                raise Refused(f"another process is running trial {self.id}") from None
            self.records.append(record)
