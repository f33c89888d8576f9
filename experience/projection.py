"""Tasks, failures, handlings and reports, as rows that can be searched."""

from collections.abc import Sequence

from toedac.domain import events as ev
from toedac.experience.diagnosis.fingerprint import headline, particulars
from toedac.experience.queries import SQL
from toedac.experience.reports import record_id
from toedac.experience.search.index import index
from toedac.experience.search.terms import goal_text
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged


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
        goals, records = [], []
        for _, record in batch:
            if isinstance(event := record.data, ev.TaskCreated):
                goals.append(event.spec.target.goal)
            elif isinstance(event, ev.HandlingFinished):
                records.append(record_id(record.stream, event.number))
            elif isinstance(event, ev.ExperienceReported):
                records.append(event.id)
        if goals or records:
            index(cursor, goals, records, batch[-1].position)

    def clear(self, cursor: Cursor) -> None:
        cursor.execute(SQL["clear"], prepare=False)


def _apply(cursor: Cursor, logged: Logged) -> None:
    position, record = logged
    task, event = record.stream, record.data
    if isinstance(event, ev.TaskCreated):
        goal = event.spec.target.goal
        origin = (event.thread, event.parent, event.project, record.actor.name)
        cursor.execute(SQL["add_task"], [task, position, *origin, goal, _goal_key(goal)])
    elif isinstance(event, ev.Suspended | ev.Ended):
        ending = {"task": task, "status": event.status, "seconds": event.seconds}
        cursor.execute(SQL["end_task"], ending | event.spent.model_dump())
    elif isinstance(event, ev.FailureRecorded) and not event.of_fix:
        f = event.failure
        what = (f.phase, f.failure_class, f.fingerprint, f.headline, f.error, f.command)
        cursor.execute(
            SQL["add_failure"], [task, record.version, event.step, *what, particulars(f.error)]
        )
    elif isinstance(event, ev.HandlingStarted):
        handling = event.handling
        row = handling.model_dump(include={"failure", "episode", "place", "policy"})
        row.update(task=task, position=position, version=record.version, at=record.at)
        row.update(session=record.session, actor=record.actor.name)
        row.update(id=record_id(task, handling.number))
        row.update(probability=handling.chosen.probability)
        cursor.execute(SQL["start_handling"], row)
    elif isinstance(event, ev.HandlingFinished):
        row = event.model_dump() | {"id": record_id(task, event.number)}
        row.update(fix_kind=event.fix and event.fix.kind)
        row.update(fix=event.fix and event.fix.command.strip())
        cursor.execute(SQL["finish_handling"], row)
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
        "target_key": _goal_key(event.target),
        "headline": headline(event.error),
        "particulars": particulars(event.error),
        "fix_kind": event.fix and event.fix.kind,
        "fix": event.fix and event.fix.command,
    }
    cursor.execute(SQL["add_report"], row)


def _goal_key(target: str) -> int:
    text = goal_text(target)
    return text.key if text else 0
