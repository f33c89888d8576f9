"""Checking a stream's stored bytes and blobs, without folding it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from eventsourcing.persistence import StoredEvent

from toedac.domain.errors import Unreadable
from toedac.storage.blobs import digest
from toedac.storage.codec import event_class
from toedac.storage.log import Log
from toedac.storage.queries import SQL


@dataclass
class Audit:
    events: int = 0
    blobs: int = 0
    chain_problems: list[str] = field(default_factory=list)
    blob_problems: list[str] = field(default_factory=list)


def audit(log: Log, stream: str) -> Audit:
    found = Audit()
    labels: dict[str, str] = {}
    head, last = None, 0
    for row in _rows(log, stream):
        version, stored = row["version"], StoredEvent(stream, *list(row.values())[:3])
        event_class(stored)  # A newer release's event is no damage, so that refusal gets through.
        problem = None
        try:
            record = log.mapper.decode(stored)
            labels.update((key, label) for label, key in record.data.blobs())
            if version != last + 1:
                problem = f"event {last + 1} is missing"
            elif digest(stored.state) != (row["hash"] or b"").hex():
                problem = f"event {version} does not match its hash"
            elif (record.stream, record.version, record.previous) != (stream, version, head):
                problem = f"event {version} does not follow from the event stored before it"
        except Unreadable as error:
            problem = str(error)
        found.chain_problems += [problem] if problem else []
        found.events, head, last = found.events + 1, digest(stored.state), version
    found.blobs = len(labels)
    found.blob_problems = [
        f"blob {key[:12]} ({labels[key]}) is missing or altered"
        for key in sorted(log.blobs.unsound(set(labels)))
    ]
    return found


def _rows(log: Log, stream: str) -> Iterator[dict[str, Any]]:
    after = 0
    while rows := log.database.rows(SQL["stored_stream"], [stream, after]):
        yield from rows
        after = rows[-1]["version"]
