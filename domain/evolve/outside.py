"""What an outside agent says."""

from __future__ import annotations

from typing import Any

from toedac.domain import events as ev
from toedac.domain.cures import agent_worked
from toedac.domain.evolve.changes import Changes, observing_again, on, retargeted
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.trace import Doing, Trouble

_STEPS_KEPT, _TROUBLES_KEPT, _TRIES_KEPT = 200, 20, 20


def _traced(state: TaskState, **changes: Any) -> Changes:
    """Whatever the agent says next withdraws its claim."""
    trace = state.trace.model_copy(update={"claimed": False, **changes})
    return {"trace": trace, "delegated": True}


def _worked(state: TaskState, name: str, ok: bool, trouble: Trouble | None) -> Changes:
    steps = {step.id: step for step in state.trace.steps}
    before = steps.get(name) or Doing(id=name)
    status = "succeeded" if ok else "failed"
    steps[name] = before.model_copy(update={"status": status, "attempts": before.attempts + 1})
    troubles = [other for other in state.trace.troubles if other.action != name]
    return {"last_check": None, "accepted": ()} | _traced(
        state,
        steps=tuple(steps.values())[-_STEPS_KEPT:],
        troubles=(*troubles, *filter(None, [trouble]))[-_TROUBLES_KEPT:],
        failures=max(state.trace.failures, trouble.number if trouble else 0),
    )


@on(ev.TurnedBack)
def _(state: TaskState, record: Record[ev.TurnedBack]) -> Changes:
    return {}


@on(ev.AgentObserved)
def _(state: TaskState, record: Record[ev.AgentObserved]) -> Changes:
    return _traced(state) | observing_again(state) | {"chosen_probes": record.data.probes}


@on(ev.AgentEstimated)
def _(state: TaskState, record: Record[ev.AgentEstimated]) -> Changes:
    return _traced(state) | {"stage": "observe" if state.stage == "observe" else "estimate"}


@on(ev.AgentPlanned)
def _(state: TaskState, record: Record[ev.AgentPlanned]) -> Changes:
    steps = {step.id: step for step in state.trace.steps if step.attempts}
    for step in record.data.steps:
        steps[step.id] = (steps.pop(step.id, None) or Doing(id=step.id)).model_copy(
            update=dict(step)
        )
    stage = "plan" if state.stage in ("review", "work") else state.stage
    return _traced(state, steps=tuple(steps.values())[-_STEPS_KEPT:]) | {"stage": stage}


@on(ev.CriteriaAdded)
def _(state: TaskState, record: Record[ev.CriteriaAdded]) -> Changes:
    criteria = (*state.spec.target.criteria, *record.data.criteria)
    target = state.spec.target.model_copy(update={"criteria": criteria})
    return _traced(state) | (
        retargeted(state, target) if record.data.granted else {"proposal": target}
    )


@on(ev.AgentActed)
def _(state: TaskState, record: Record[ev.AgentActed]) -> Changes:
    name, failure = record.data.action, record.data.failure
    earlier = state.trace.trouble_with(name)
    if failure is None:  # A failure stays open, so that the agent can still say what fixed it.
        return _worked(state, name, True, earlier)
    over = any(step.id == name and step.status == "succeeded" for step in state.trace.steps)
    tries = earlier.tries if earlier and not over else ()
    trouble = Trouble(number=state.trace.failures + 1, action=name, failure=failure, tries=tries)
    return _worked(state, name, False, trouble)


@on(ev.AgentHandled)
def _(state: TaskState, record: Record[ev.AgentHandled]) -> Changes:
    name, tried = record.data.action, record.data.tried
    trouble = None if tried.recovered else state.trace.trouble_with(name)
    if trouble:
        trouble = trouble.model_copy(update={"tries": (*trouble.tries, tried)[-_TRIES_KEPT:]})
    return _worked(state, name, tried.recovered, trouble)


@on(ev.Claimed)
def _(state: TaskState, record: Record[ev.Claimed]) -> Changes:
    ailments = agent_worked(state.ailments, record.data.said)
    how = {"stop": record.data.stop, "last": record.data.last}
    return _traced(state, claims=record.data.number, claimed=True, **how) | {"ailments": ailments}


@on(ev.TaskTaken)
def _(state: TaskState, record: Record[ev.TaskTaken]) -> Changes:
    return {"trace": state.trace.model_copy(update={"holder": record.data.holder})}


@on(ev.Moved)
def _(state: TaskState, record: Record[ev.Moved]) -> Changes:
    place = record.data.workspace
    left = state.left | ({state.workspace: state.baseline} if state.baseline else {})
    return (
        _traced(state)
        | retargeted(state, state.spec.target)
        | {"workspace": place, "left": left, "baseline": left.get(place, state.baseline)}
        | {"came_from": None if place in left else state.workspace, "ailments": {}}
    )


@on(ev.FilesAccepted)
def _(state: TaskState, record: Record[ev.FilesAccepted]) -> Changes:
    anew = {} if state.final else retargeted(state, state.spec.target)
    return _traced(state, accepted=True) | anew | {"proposal": state.proposal}


@on(ev.HandedBack)
def _(state: TaskState, record: Record[ev.HandedBack]) -> Changes:
    holder, claimed = state.trace.holder, record.data.check or state.trace.claimed
    kept = holder if holder and holder.private else None
    return _traced(state, held=False, claimed=claimed, holder=kept, last=False)
