"""An event with everything that the log knows about it."""

from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.events import Event
from toedac.domain.phases import Phase
from toedac.domain.work import Actor

E = TypeVar("E", bound=Event, covariant=True)


class Record(Model, Generic[E]):
    """One entry of a stream."""

    stream: str
    """The id of the task, thread or batch of experience."""
    version: int
    """Its place in the stream, from 1."""
    type: str
    """The event's stable name."""
    schema_version: int
    """The version of the shape of `data`."""
    at: AwareDatetime
    """When it happened; never before the event that precedes it."""
    command: str
    """The id of the command that caused it."""
    actor: Actor
    """Who issued that command."""
    session: int | None = None
    """The task's latest session at the time."""
    phase: Phase | None = None
    """The task's phase after it."""
    previous: str | None = None
    """SHA-256 of the stored bytes of the event before. Storage fills it in."""
    data: E
    """What happened."""


@cache
def record_type(event: type[Event]) -> type[Record[Any]]:
    return Record[event]  # type: ignore[valid-type]


def make_record(
    event: Event,
    stream: str,
    version: int,
    at: datetime,
    command: str,
    actor: Actor,
    session: int | None = None,
    phase: Phase | None = None,
) -> Record[Event]:
    return record_type(type(event))(
        stream=stream,
        version=version,
        type=event.name,
        schema_version=event.schema_version,
        at=at,
        command=command,
        actor=actor,
        session=session,
        phase=phase,
        data=event,
    )
