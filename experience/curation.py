"""Adding records to the experience base, listing them, trusting and retracting them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from pydantic import AwareDatetime

from toedac.domain import events as ev
from toedac.domain.base import Model
from toedac.domain.errors import Refused
from toedac.domain.failures import Strategy
from toedac.domain.record import make_record
from toedac.domain.text import SHORT_ID
from toedac.domain.work import Actor
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.queries import SQL
from toedac.experience.reports import Row, Scrub, reported
from toedac.experience.templates.table import TemplateRecord, listing
from toedac.storage.follower import Follower
from toedac.storage.ids import new_id, one_match, searchable
from toedac.storage.log import Conflict, Log

Source = Literal["verified", "reported"]
Progress = Callable[[int], None] | None


class ExperienceRecord(Model):
    """A record as `experience list` and `export` show it."""

    id: str
    source: Source
    trusted: bool
    retracted: bool
    target: str
    error: str
    fix: str
    instead: bool
    strategy: Strategy
    recovered: bool
    failure_class: str
    command: str
    project: str
    at: AwareDatetime
    origin: str
    """The task of a verified record; the file or the reporter of another."""
    cleared: bool = False
    """Whether the error went away, whether or not the step then passed."""
    cause: str = ""
    """The line of the error that says what went wrong."""
    remedy: str | None = None
    """The id of the remedy that gave the fix."""
    template: str | None = None
    """The template that the fix taught, or that gave it."""
    summary: str | None = None
    """For an agent's work, what it said of it."""


class Stored(NamedTuple):
    ids: list[str]
    """One for each row that was given, in their order."""
    added: int
    retracted: int
    """How many of the rows stay retracted."""


class Curation:
    def __init__(self, log: Log, follower: Follower, classifier: Classifier, scrub: Scrub) -> None:
        self._log, self._follower = log, follower
        self._classifier, self._scrub = classifier, scrub

    def store(
        self, rows: Iterable[Row], actor: Actor, origin: str = "", progress: Progress = None
    ) -> Stored:
        """Append the rows that are new as one batch, all or nothing.

        ``progress`` hears how many more of them have become searchable.
        """
        origin = self._scrub(origin) or actor.name
        said = [(row.id, reported(row, origin, self._scrub, self._classifier)) for row in rows]
        self._follower.catch_up()
        asked = [key for was, event in said for key in (was, event.id) if key and key.isalnum()]
        known = {r["id"]: r for r in self._log.database.rows(SQL["known_records"], [asked])}
        ids: list[str] = []
        new: dict[str, ev.Event] = {}
        for was, event in said:
            # An export that comes home unedited must not repeat its verified rows as reports.
            twin, fix = known.get(was), event.fix.command if event.fix else None
            same = twin and (twin["error"].strip(), twin["fix"]) == (event.error, fix)
            ids.append(was if was and same else event.id)
            if ids[-1] not in known:
                new.setdefault(event.id, event)
        self._append(list(new.values()), actor, progress)
        gone = {row["id"] for row in self._log.database.rows(SQL["retracted_records"], [ids])}
        return Stored(ids, len(new), sum(key in gone for key in ids))

    def records(
        self,
        source: Source | None = None,
        failure_class: str | None = None,
        project: str | None = None,
        retracted: bool = False,
        limit: int | None = None,
    ) -> list[ExperienceRecord]:
        """The latest first: those in use, or else the retracted ones."""
        self._follower.catch_up()
        wanted = {"source": source, "class": failure_class, "project": project, "limit": limit}
        rows = self._log.database.rows(SQL["list_records"], wanted | {"retracted": retracted})
        return list(map(ExperienceRecord.model_validate, rows))

    def find(self, prefix: str) -> ExperienceRecord:
        self._follower.catch_up()
        rows = self._log.database.rows(SQL["records_by_prefix"], {"prefix": searchable(prefix)})
        ids = [row["id"] for row in rows]
        one_match("record", prefix, ids, "`toedac experience list` shows them")
        return ExperienceRecord.model_validate(rows[0])

    def trust(self, prefix: str, actor: Actor) -> ExperienceRecord:
        record = self.find(prefix)
        if record.retracted:
            raise Refused(f"record {record.id[:SHORT_ID]} is retracted, so it cannot be trusted")
        if not record.trusted:
            self._append([ev.ExperienceTrusted(id=record.id)], actor)
        return self.find(record.id)

    def retract(
        self, prefix: str, actor: Actor, reason: str = ""
    ) -> ExperienceRecord | TemplateRecord:
        why = self._scrub(reason) or None
        if template := self._template(prefix):
            # The event names the record, since a template's id changes with the rules.
            event = ev.ExperienceRetracted(id=template.record, reason=why, template=True)
            self._append([] if template.retracted else [event], actor)
            return template.model_copy(update={"retracted": True})
        record = self.find(prefix)
        if not record.retracted:
            self._append([ev.ExperienceRetracted(id=record.id, reason=why)], actor)
        return self.find(record.id)

    def _template(self, prefix: str) -> TemplateRecord | None:
        self._follower.catch_up()
        database, start = self._log.database, searchable(prefix)
        if found := listing(database, start):
            records = database.rows(SQL["records_by_prefix"], {"prefix": start})
            one_match("id", prefix, [*(t.id for t in found), *(r["id"] for r in records)], "")
        return next(iter(found), None)

    def _append(self, events: Sequence[ev.Event], actor: Actor, progress: Progress = None) -> None:
        if not events:
            return
        batch, now = new_id(), datetime.now(UTC)
        records = [make_record(e, batch, n, now, batch, actor) for n, e in enumerate(events, 1)]
        # The stream is new, so a conflict can only be this append, whose answer was lost.
        with suppress(Conflict):
            self._log.append(records, {})
        self._follower.catch_up(progress)
