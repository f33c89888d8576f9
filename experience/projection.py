"""Tasks, failures, handlings and reports, as rows that can be searched."""

from collections.abc import Sequence

from psycopg.types.json import Jsonb

from toedac.domain import events as ev
from toedac.domain.failures import ASKING, OWNER, Failure
from toedac.domain.phases import kind_of
from toedac.experience.diagnosis import analyse
from toedac.experience.diagnosis.fingerprint import headline, particulars
from toedac.experience.queries import SQL
from toedac.experience.reports import record_id
from toedac.experience.search.index import index
from toedac.experience.search.terms import goal_text
from toedac.experience.templates import table as templates
from toedac.experience.trials import results
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged

_TRIED_IN = {
    "action": ev.AttemptFinished.name,
    "criterion": ev.TargetChecked.name,
    "probe": ev.Probed.name,
}
"""For each kind of step, the event that ends a try of it."""


class ExperienceTables:
    name = "experience"
    events = frozenset[type[ev.Event]](
        {
            ev.TaskCreated,
            ev.FailureRecorded,
            ev.HandlingStarted,
            ev.RequestAnswered,
            ev.HandlingFinished,
            ev.AgentCured,
            ev.FixLearnt,
            ev.FixTried,
            ev.Suspended,
            ev.Ended,
            ev.ExperienceReported,
            ev.ExperienceTrusted,
            ev.ExperienceRetracted,
        }
    )

    def apply(self, cursor: Cursor, batch: Sequence[Logged]) -> None:
        with cursor.connection.pipeline():
            records = [added for logged in batch if (added := _apply(cursor, logged))]
        events = [record.data for _, record in batch]
        goals = [event.spec.target.goal for event in events if isinstance(event, ev.TaskCreated)]
        if goals or records:
            index(cursor, goals, records, batch[-1].position)
        trusted = [event.id for event in events if isinstance(event, ev.ExperienceTrusted)]
        templates.derive(cursor, [*records, *trusted])
        for event in events:
            if isinstance(event, ev.ExperienceRetracted) and event.template:
                templates.retract(cursor, event.id)

    def clear(self, cursor: Cursor) -> None:
        cursor.execute(SQL["clear"], prepare=False)


def _apply(cursor: Cursor, logged: Logged) -> str | None:
    """Returns the id of the record that it adds."""
    position, record = logged
    task, event = record.stream, record.data
    row = {"task": task, "position": position, "version": record.version, "at": record.at}
    row |= {"session": record.session, "actor": record.actor.name}
    if isinstance(event, ev.TaskCreated):
        goal = event.spec.target.goal
        origin = (event.thread, event.parent, event.project, record.actor.name)
        where = (goal, _goal_key(goal), event.workspace, event.label, record.at)
        cursor.execute(SQL["add_task"], [task, position, *origin, *where])
    elif isinstance(event, ev.Suspended | ev.Ended):
        ending = {"task": task, "status": event.status, "seconds": event.seconds}
        cursor.execute(SQL["end_task"], ending | event.spent.model_dump())
    elif isinstance(event, ev.FailureRecorded) and not event.of_fix:
        row |= _failure(event.failure) | {"step": event.step}
        row["tried_in"] = _TRIED_IN.get(kind_of(event.step))
        cursor.execute(SQL["add_failure"], row)
        cursor.execute(SQL["error_came_back"], row)
    elif isinstance(event, ev.HandlingStarted):
        _start_handling(cursor, row, event)
    elif isinstance(event, ev.RequestAnswered) and event.answer.verdict == "fix":
        cursor.execute(SQL["taught"], [task, event.step])
    elif isinstance(event, ev.HandlingFinished):
        return _finish_handling(cursor, task, event)
    elif isinstance(event, ev.AgentCured | ev.FixLearnt):
        return _add_cure(cursor, row, event)
    elif isinstance(event, ev.FixTried):
        results.keep(cursor, event, position)
    elif isinstance(event, ev.ExperienceReported):
        row |= event.model_dump() | _diagnosed(event) | _fix(event)
        cursor.execute(SQL["add_report"], row | {"target_key": _goal_key(event.target)})
        return event.id
    elif isinstance(event, ev.ExperienceTrusted):
        cursor.execute(SQL["trust_report"], [event.id])
    elif isinstance(event, ev.ExperienceRetracted) and not event.template:
        cursor.execute(SQL["retract_record"], {"id": event.id})
    return None


def _start_handling(cursor: Cursor, row: dict[str, object], event: ev.HandlingStarted) -> None:
    handling = event.handling
    weighed = (c for c in (*handling.others, handling.chosen) if c.rule)
    rules = {c.fix.command.strip(): {c.origin: c.rule} for c in weighed if c.fix}
    row |= handling.model_dump(include={"failure", "episode", "place", "policy"})
    row.update(id=record_id(row["task"], handling.number), rules=Jsonb(rules))
    cursor.execute(SQL["start_handling"], row | {"probability": handling.chosen.probability})
    if handling.chosen.strategy in ASKING and handling.policy != OWNER:
        cursor.execute(SQL["count_question"], row)


def _finish_handling(cursor: Cursor, task: str, event: ev.HandlingFinished) -> str:
    added = record_id(task, event.number)
    cursor.execute(SQL["count_seconds"], {"id": added, "seconds": event.seconds})
    cursor.execute(SQL["finish_handling"], event.model_dump() | _fix(event) | {"id": added})
    if event.outcome == "recovered" and event.strategy != "replan":
        by_itself = event.fix is not None or event.strategy not in ASKING
        credit = {"task": task, "step": event.step, "by_itself": by_itself}
        cursor.execute(SQL["credit_steps_forward"], credit)
    return added


def _add_cure(cursor: Cursor, row: dict[str, object], event: ev.AgentCured | ev.FixLearnt) -> str:
    """One that nobody chose, and that is known of only because it worked."""
    added = record_id(row["task"], "work", row["version"])
    row |= dict.fromkeys(("summary", "patch", "fix_kind", "fix")) | _failure(event.failure)
    row |= event.model_dump(include={"step", "summary", "patch"})
    if isinstance(event, ev.FixLearnt):
        row |= _fix(event) | {"strategy": "human-interrupt"}
    cursor.execute(SQL["add_cure"], {"id": added, "strategy": "agent-auto-retry"} | row)
    return added


def _failure(failure: Failure) -> dict[str, object]:
    kept = {"phase", "failure_class", "headline", "error", "command"}
    return failure.model_dump(include=kept) | _diagnosed(failure)


def _diagnosed(failure: Failure | ev.ExperienceReported) -> dict[str, object]:
    """By today's rules, so that an old failure and a new one can be compared."""
    return {
        "recorded_fingerprint": failure.fingerprint,
        "fingerprint": analyse(failure.error, failure.command).fingerprint,
        "cause": headline(failure.error),
        "particulars": particulars(failure.error),
    }


def _fix(event: ev.HandlingFinished | ev.ExperienceReported | ev.FixLearnt) -> dict[str, object]:
    fix = event.fix
    return {"fix_kind": fix and fix.kind, "fix": fix and fix.command.strip()}


def _goal_key(target: str) -> int:
    text = goal_text(target)
    return text.key if text else 0
