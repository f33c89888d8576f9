"""Forks and purges."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.evolve.changes import Changes, answer_spent, on
from toedac.domain.forking import INHERITED_START
from toedac.domain.frozenmap import FrozenMap
from toedac.domain.phases import step_for
from toedac.domain.progress import Focus, Progress, Rounds
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.trace import Trace

_AS_THEY_ARE = (
    *("origin", "stage", "budget", "target_version", "baseline", "plan_version", "plan"),
    *("rewritten", "outputs", "round", "delegated"),
)


@on(ev.Forked)
def _(state: TaskState, record: Record[ev.Forked]) -> Changes:
    event = record.data
    steps = {
        step_for("action", name): Progress(
            status=action.status,
            attempts=action.attempts,
            round=action.round,
            number=action.number,
            first_start=INHERITED_START if action.started else None,
            undone=action.started,  # What the original did is the original's to undo.
        )
        for name, action in event.actions.items()
    }
    return {name: getattr(event, name) for name in _AS_THEY_ARE} | {
        "steps": FrozenMap(steps),
        "rounds": {
            scope: Rounds(values=values, verdict=event.verdicts.get(scope))
            for scope, values in event.measured.items()
        },
        "focus": Focus(notes=event.notes),
        "trace": Trace(opened=event.opened_by_agent, held=state.spec.outside),
        "last_effect": record.at,
    }


@on(ev.StartedInFork)
def _(state: TaskState, record: Record[ev.StartedInFork]) -> Changes:
    step = step_for("action", record.data.action)
    known = {**state.started_in_forks, step: record.data.fork}
    return answer_spent(state, step) | {"started_in_forks": known}


@on(ev.EvidencePurged)
def _(state: TaskState, record: Record[ev.EvidencePurged]) -> Changes:
    return {}
