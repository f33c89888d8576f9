"""Tasks, failures, handlings and reports, as rows that can be searched."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

from toedac.domain import events as ev
from toedac.experience.fingerprint import headline, particulars, salient_lines
from toedac.experience.queries import SQL
from toedac.experience.reports import record_id
from toedac.experience.words import words
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged

Kind = Literal["target", "error"]
_TARGET_LENGTH = 1000


def search_text(kind: Kind, text: str) -> str:
    """The part that is indexed. The model reads only 128 tokens, so the last line goes first."""
    return text[:_TARGET_LENGTH] if kind == "target" else "\n".join(salient_lines(text)[::-1])


def text_key(kind: Kind, text: str) -> str:
    return sha256(f"{kind}:{text}".encode()).hexdigest()


class ExperienceTables:
    name = "experience"
    events = frozenset[type[ev.Event]](
        {
            ev.TaskCreated,
            ev.FailureRecorded,
            ev.HandlingStarted,
            ev.HandlingFinished,
            ev.Suspended,
            ev.Ended,
            ev.ExperienceReported,
            ev.ExperienceTrusted,
            ev.ExperienceRetracted,
        }
    )

    def apply(self, cursor: Cursor, batch: Sequence[Logged]) -> None:
        with cursor.connection.pipeline():
            for logged in batch:
                _apply(cursor, logged)

    def clear(self, cursor: Cursor) -> None:
        cursor.execute(SQL["clear"], prepare=False)
        cursor.execute(SQL["clear_curation"], prepare=False)


def _apply(cursor: Cursor, logged: Logged) -> None:
    position, record = logged
    task, event = record.stream, record.data
    if isinstance(event, ev.TaskCreated):
        goal = event.spec.target.goal
        key = _add_text(cursor, position, "target", goal)
        origin = (event.thread, event.parent, event.project, record.actor.name)
        cursor.execute(SQL["add_task"], [task, position, *origin, goal, key])
    elif isinstance(event, ev.Suspended | ev.Ended):
        cursor.execute(SQL["end_task"], [event.status, event.seconds, task])
    elif isinstance(event, ev.FailureRecorded) and not event.of_fix:
        f = event.failure
        key = _add_text(cursor, position, "error", f.error)
        what = (f.phase, f.failure_class, f.fingerprint, f.headline, f.error, key, f.command)
        cursor.execute(
            SQL["add_failure"], [task, record.version, event.step, *what, particulars(f.error)]
        )
    elif isinstance(event, ev.HandlingStarted):
        handling = event.handling
        row = handling.model_dump(include={"number", "failure", "episode", "place", "policy"})
        row.update(task=task, position=position, version=record.version, at=record.at)
        row.update(session=record.session, actor=record.actor.name)
        row.update(id=record_id(task, handling.number))
        row.update(strategy=handling.chosen.strategy, probability=handling.chosen.probability)
        cursor.execute(SQL["start_handling"], row)
    elif isinstance(event, ev.HandlingFinished):
        fix = (event.fix.kind, event.fix.command.strip()) if event.fix else (None, None)
        result = (event.outcome, event.seconds)
        cursor.execute(SQL["finish_handling"], [event.strategy, *fix, *result, task, event.number])
    elif isinstance(event, ev.ExperienceReported):
        _add_report(cursor, logged, event)
    elif isinstance(event, ev.ExperienceTrusted):
        cursor.execute(SQL["trust_report"], [event.id])
    elif isinstance(event, ev.ExperienceRetracted):
        cursor.execute(SQL["retract_record"], [event.id])


def _add_report(cursor: Cursor, logged: Logged, event: ev.ExperienceReported) -> None:
    position, record = logged
    row = event.model_dump() | {
        "batch": record.stream,
        "version": record.version,
        "position": position,
        "at": record.at,
        "actor": record.actor.name,
        "target_key": _add_text(cursor, position, "target", event.target),
        "error_key": _add_text(cursor, position, "error", event.error),
        "headline": headline(event.error),
        "particulars": particulars(event.error),
        "fix_kind": event.fix and event.fix.kind,
        "fix": event.fix and event.fix.command,
    }
    cursor.execute(SQL["add_report"], row)


def _add_text(cursor: Cursor, position: int, kind: Kind, whole: str) -> str | None:
    text = search_text(kind, whole)
    if not text:
        return None
    cursor.execute(SQL["add_text"], [text_key(kind, text), position, kind, text, words(text)])
    return text_key(kind, text)
