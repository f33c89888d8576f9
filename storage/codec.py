"""The stored form of events and snapshots.

An event is stored as the JSON of its ``Record``. If that is large, ``data`` is replaced by
``data_blob``, the hash of a blob that holds it.
"""

import json
import re
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from eventsourcing.persistence import Mapper, StoredEvent
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from toedac.domain.errors import Unreadable
from toedac.domain.events import EVENTS, Event
from toedac.domain.record import Record, record_type
from toedac.domain.state import TaskState
from toedac.domain.text import clean, map_text, shorten
from toedac.storage.blobs import digest

MAX_EVENT_BYTES = 16_384
# Raise the number whenever TaskState or evolve changes: other snapshots are then ignored.
SNAPSHOT_TOPIC = "task.snapshot.5"


class Stream(NamedTuple):
    """A task's state, with the hash of the event that led to it."""

    state: TaskState
    head: str


class Entry(NamedTuple):
    """A record and its stored bytes, shaped as the eventsourcing library expects an event."""

    originator_id: str
    originator_version: int
    record: Record[Event]
    stored: bytes


@dataclass(frozen=True, slots=True)
class Snapshot:
    originator_id: str
    originator_version: int
    stream: Stream


class StaleSnapshot(Exception):
    """A snapshot that this release cannot read. The events say the same."""


def seal(record: Record[Event], previous: str | None, blobs: dict[str, bytes]) -> Entry:
    """Chain a record to the one before. Data that is too large is added to ``blobs``."""
    record = record.model_copy(update={"previous": previous})
    try:
        stored = record.__pydantic_serializer__.to_json(record, exclude_none=True)
        storable = b"\\u0000" not in stored
    except PydanticSerializationError:
        storable = False
    if not storable:
        record = type(record).model_validate(map_text(record.model_dump(exclude_none=True), clean))
        stored = record.model_dump_json(exclude_none=True).encode()
    if len(stored) > MAX_EVENT_BYTES:
        data = record.data.model_dump_json(exclude_none=True).encode()
        blobs[digest(data)] = data
        envelope = record.model_dump_json(exclude_none=True, exclude={"data"})
        stored = f'{envelope[:-1]},"data_blob":"{digest(data)}"}}'.encode()
    return Entry(record.stream, record.version, record, stored)


def data_blob(stored: bytes) -> str | None:
    """The blob that holds the data of a large event."""
    found = re.fullmatch(rb',"data_blob":"([0-9a-f]{64})"}', stored[-80:])
    return found[1].decode() if found else None


def event_class(stored: StoredEvent) -> type[Event]:
    if stored.topic not in EVENTS:
        raise _from_newer_release(stored, f'has the unknown type "{stored.topic}"')
    return EVENTS[stored.topic]


class BlobSource(Protocol):
    def get(self, key: str) -> bytes: ...


class RecordMapper(Mapper[str]):
    def __init__(self, blobs: BlobSource) -> None:
        self._blobs = blobs

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        if isinstance(domain_event, Snapshot):
            state, head = domain_event.stream
            packed = zlib.compress((head + state.model_dump_json(exclude_none=True)).encode(), 3)
            return StoredEvent(state.id, state.version, SNAPSHOT_TOPIC, packed)
        record = domain_event.record
        return StoredEvent(record.stream, record.version, record.type, domain_event.stored)

    def to_domain_event(self, stored_event: StoredEvent) -> Any:
        stream, version = str(stored_event.originator_id), stored_event.originator_version
        if stored_event.topic.startswith("task.snapshot."):
            return Snapshot(stream, version, _unpack(stored_event))
        return Entry(stream, version, self.decode(stored_event), stored_event.state)

    def decode(self, stored: StoredEvent) -> Record[Event]:
        event = event_class(stored)
        try:
            record = record_type(event).model_validate_json(stored.state)
            if record.schema_version == event.schema_version:
                return record
        except ValidationError:
            pass  # It has an older shape or its data in a blob; or else it is damaged.
        try:
            return record_type(event).model_validate(self._upcast(stored, event))
        except (ValueError, KeyError, TypeError) as error:
            raise Unreadable(
                f"event {stored.originator_version} of {stored.originator_id} is damaged: "
                f"{shorten(str(error))}"
            ) from error

    def _upcast(self, stored: StoredEvent, event: type[Event]) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(stored.state)
        if fields["schema_version"] > event.schema_version:
            shape = f"is a {event.name} of schema version {fields['schema_version']}"
            raise _from_newer_release(stored, shape)
        if "data_blob" in fields:
            fields["data"] = json.loads(self._blobs.get(fields.pop("data_blob")))
        for version in range(fields["schema_version"], event.schema_version):
            fields["data"] = event.upcast(fields["data"], version)
        return fields | {"schema_version": event.schema_version}


def _unpack(stored: StoredEvent) -> Stream:
    if stored.topic != SNAPSHOT_TOPIC:
        raise StaleSnapshot
    try:
        text = zlib.decompress(stored.state)
        return Stream(TaskState.model_validate_json(text[64:]), text[:64].decode())
    except (zlib.error, ValueError) as error:
        raise StaleSnapshot from error


def _from_newer_release(stored: StoredEvent, what: str) -> Unreadable:
    return Unreadable(
        f"event {stored.originator_version} of {stored.originator_id} {what}, "
        "so a newer release wrote it; upgrade toedac"
    )
