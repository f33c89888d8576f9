"""Checking a stream's stored bytes and blobs, without folding it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from eventsourcing.persistence import StoredEvent

from toedac.domain.errors import Unreadable
from toedac.storage.blobs import digest
from toedac.storage.codec import Entry, event_class
from toedac.storage.holdings import PART, Holdings
from toedac.storage.log import Log
from toedac.storage.queries import SQL


@dataclass
class Audit:
    events: int = 0
    blobs: int = 0
    chain_problems: list[str] = field(default_factory=list)
    blob_problems: list[str] = field(default_factory=list)
    purged: list[str] = field(default_factory=list)


def audit(log: Log, stream: str, blobs: bool = True) -> Audit:
    found = Audit()
    holdings = Holdings()
    head, last = None, 0
    for row in _rows(log, stream):
        version, stored = row["version"], StoredEvent(stream, *list(row.values())[:3])
        event_class(stored)  # A newer release's event is no damage, so that refusal gets through.
        problem = None
        try:
            record = log.mapper.decode(stored)
            holdings.add(Entry(stream, version, record, stored.state))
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
    if blobs:
        _audit_blobs(log, holdings, found)
    return found


def _audit_blobs(log: Log, holdings: Holdings, found: Audit) -> None:
    labels = dict(holdings.labels)

    def get(key: str) -> bytes:
        labels.setdefault(key, PART)
        return log.blobs.get(key)

    with suppress(Unreadable):  # That blob is reported below.
        holdings.parts(get)
    with suppress(Unreadable):
        files = holdings.files(get)
        labels = {key: f"file: {path}" for key, (path, _) in files.items()} | labels
    unsound = log.blobs.unsound(set(labels))
    tombstones = log.blobs.tombstones(unsound)
    found.blobs = len(labels) - len(tombstones)
    for key in sorted(unsound):
        if key in tombstones:
            found.purged.append(f"blob {key[:12]} ({labels[key]}) was {tombstones[key]}")
        else:
            found.blob_problems.append(f"blob {key[:12]} ({labels[key]}) is missing or altered")


def _rows(log: Log, stream: str) -> Iterator[dict[str, Any]]:
    after = 0
    while rows := log.database.rows(SQL["stored_stream"], [stream, after]):
        yield from rows
        after = rows[-1]["version"]
