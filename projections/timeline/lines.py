"""The lines of a timeline, and how to choose among them."""

from collections.abc import Sequence
from datetime import UTC
from typing import Annotated, Any, get_args

from eventsourcing.persistence import StoredEvent
from pydantic import AfterValidator, AwareDatetime

from toedac.domain.base import Model
from toedac.domain.errors import BadInput, suggest
from toedac.domain.events import EVENTS
from toedac.domain.phases import Phase
from toedac.domain.text import clean, shorten
from toedac.domain.variables import concealed
from toedac.domain.work import Actor
from toedac.projections.queries import SQL
from toedac.projections.searching import patterns
from toedac.storage.log import Log

TASK_EVENTS = {
    name: event
    for name, event in EVENTS.items()
    if not name.startswith(("thread.", "experience.", "archive.", "permission.", "trial."))
}


class Line(Model):
    """One event, told in words."""

    version: int
    """Its place in its task's history, from 1."""
    at: Annotated[AwareDatetime, AfterValidator(lambda at: at.astimezone(UTC))]
    """When it happened."""
    type: str
    """The event's stable name."""
    phase: Phase | None
    """The task's phase after it."""
    session: int | None
    """The task's latest session at the time."""
    subject: str
    """What it is about, in a word."""
    summary: str
    """What happened."""
    step: str | None
    """The action, probe or criterion that it concerns, as kind:id."""
    failed: bool
    """Whether it records something that went wrong."""
    task: str
    """The task whose event it is."""
    depth: int
    """0 for the task that was asked for, 1 for its children, and so on."""
    path: tuple[str, ...]
    """The actions that lead from that task to this one."""
    position: int
    """Its place in this database's whole log. It orders the events of different tasks."""


class TimelineEntry(Line):
    """One event, in words and as it was recorded."""

    actor: Actor
    """Who issued the command that caused it."""
    command: str
    """That command's id."""
    previous: str | None
    """SHA-256 of the stored bytes of the event before."""
    data: dict[str, Any]
    """The event's own fields."""


class Selection(Model):
    """Which lines are wanted. A line must meet every condition that is given."""

    since: AwareDatetime | None = None
    """At or after this time."""
    until: AwareDatetime | None = None
    """At or before this time."""
    phases: tuple[str, ...] = ()
    """In one of these phases."""
    types: tuple[str, ...] = ()
    """Of one of these types. A family, such as "act", stands for all its types."""
    action: str | None = None
    """About this action, probe or criterion, or in its child task; "deploy/build" reaches down."""
    session: int | None = None
    """During this session of the task that was asked for."""
    failures: bool = False
    """Only what went wrong."""
    text: str | None = None
    """With these words in its subject or summary, in any case and order; "a phrase" as it is."""

    def parameters(self) -> dict[str, Any]:
        for phase in self.phases:
            if phase not in get_args(Phase):
                raise BadInput(
                    f'"{shorten(phase, 60)}" is not a phase{suggest(phase, get_args(Phase))}'
                )
        return dict(self) | {
            "phases": list(self.phases) or None,
            "types": [name for given in self.types for name in _types(given)] or None,
            "action": clean(self.action) if self.action else None,
            "text": patterns(self.text or ""),
        }


def _types(given: str) -> list[str]:
    names = [name for name in TASK_EVENTS if given in (name, name.partition(".")[0])]
    if not names:
        families = sorted({name.partition(".")[0] for name in TASK_EVENTS})
        near = suggest(given, [*TASK_EVENTS, *families]) or suggest(given, families)
        raise BadInput(f'"{shorten(given, 60)}" is not a type of event{near}')
    return names


def in_full(log: Log, lines: Sequence[Line]) -> list[TimelineEntry]:
    """A page of lines with what their events hold."""
    rows = log.database.rows(SQL["stored_at"], [[line.position for line in lines]])
    stored = {row.pop("position"): row for row in rows}
    records = (log.mapper.decode(StoredEvent(**stored[line.position])) for line in lines)
    return [
        TimelineEntry(
            **vars(line),
            actor=record.actor,
            command=record.command,
            previous=record.previous,
            data=_without_credentials(record.data.model_dump(mode="json")),
        )
        for line, record in zip(lines, records, strict=True)
    ]


def _without_credentials(data: Any, key: str = "") -> Any:
    if isinstance(data, list):
        return [_without_credentials(item) for item in data]
    if not isinstance(data, dict):
        return data
    if key in ("inputs", "outputs", "with"):
        return concealed(data)
    return {name: _without_credentials(value, name) for name, value in data.items()}
