"""Between a task and its owner."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.evolve.changes import (
    Changes,
    exporting,
    next_stage,
    on,
    retargeted,
    with_episode,
    with_step,
)
from toedac.domain.phases import ADDITION_STEP, PLAN_STEP, TARGET_STEP, kind_of, name_of
from toedac.domain.planning import worker
from toedac.domain.progress import OpenHandling
from toedac.domain.record import Record
from toedac.domain.requests import Answer, Request
from toedac.domain.state import TaskState

_NOTES_KEPT = 20
_NOTICES_KEPT = 200


@on(ev.RequestOpened)
def _(state: TaskState, record: Record[ev.RequestOpened]) -> Changes:
    request = record.data.request
    waits = (
        with_step(state, request.step, request=request.id, shown=request.variables)
        if request.step
        else {}
    )
    return waits | {"requests": state.requests.set(request.id, request)}


@on(ev.RequestWithdrawn)
def _(state: TaskState, record: Record[ev.RequestWithdrawn]) -> Changes:
    step = state.requests[record.data.request].step
    freed = with_step(state, step, request=None) if step else {}
    return freed | {"requests": state.requests.set(record.data.request, None)}


@on(ev.RequestAnswered)
def _(state: TaskState, record: Record[ev.RequestAnswered]) -> Changes:
    request, answer = state.requests[record.data.request], record.data.answer
    step = request.step
    changes: Changes = {"requests": state.requests.set(request.id, None)}
    if answer.budget:
        changes["budget"] = answer.budget
    if answer.text:
        changes |= _noted(state, answer.text)
    if answer.verdict == "reject":
        changes["rejection"] = step or f"more {request.limit or 'tries'}"
    if step is None:
        return changes
    if step == ADDITION_STEP and state.proposal:
        approved = answer.verdict == "approve"
        changes |= retargeted(state, state.proposal) if approved else {"proposal": None}
    if answer.verdict == "skip":
        skipped = with_step(state, step, request=None, status="skipped")
        unhandled = {} if state.handling(step) else {"episodes": state.episodes.set(step, None)}
        return changes | skipped | unhandled | {"open": state.open.set(step, None)}
    changes |= with_step(state, step, request=None)
    handling = state.handling(step)
    if handling and handling.stage == "asking":
        changes |= _tried_again(
            state, step, handling, answer, by_parent=record.actor.role == "parent"
        )
    elif answer.verdict == "approve":
        changes |= _approved(state, request, step)
    return changes


def _tried_again(
    state: TaskState, step: str, handling: OpenHandling, answer: Answer, by_parent: bool
) -> Changes:
    result = (state.survey or {}).get(name_of(step)) if kind_of(step) == "criterion" else None
    agent_works = result is not None and result.verdict == "unmet" and worker(state) is not None
    word = {
        "strategy": "agent-interrupt" if by_parent else "human-interrupt",
        "fix": answer.fix,
        "stage": next_stage(answer.fix, agent_works),
    }
    changes = with_episode(state, step, handling=handling.model_copy(update=word), repeats=0)
    changes |= exporting(state, answer.fix)
    if state.focus.rests:  # The owner may have seen to an account.
        focus = _noted(state, answer.text)["focus"] if answer.text else state.focus
        changes["focus"] = focus.model_copy(update={"rests": {}})
    # Only a person's word can stand for an approval, or let a `once` action start again.
    spoken = not by_parent and answer.verdict != "reject"
    return changes | ({"answered": (*state.answered, step)} if spoken else {})


def _approved(state: TaskState, request: Request, step: str) -> Changes:
    if request.kind == "acceptance":
        return {"accepted": (*state.accepted, step)}
    if step == TARGET_STEP:
        return {"spec": state.spec.model_copy(update={"target": state.proposal}), "proposal": None}
    if step == PLAN_STEP:
        return {"stage": "work", "cleared": state.plan.ungranted if state.plan else ()}
    return {"answered": (*state.answered, step)} if kind_of(step) == "action" else {}


@on(ev.Notified)
def _(state: TaskState, record: Record[ev.Notified]) -> Changes:
    return {"notified": (*state.notified[-_NOTICES_KEPT:], record.data.request)}


@on(ev.StopNotified)
def _(state: TaskState, record: Record[ev.StopNotified]) -> Changes:
    return {}


@on(ev.Noted)
def _(state: TaskState, record: Record[ev.Noted]) -> Changes:
    return _noted(state, record.data.text)


@on(ev.Dismissed)
def _(state: TaskState, record: Record[ev.Dismissed]) -> Changes:
    return {}


def _noted(state: TaskState, text: str) -> Changes:
    notes = (*state.focus.notes, text)[-_NOTES_KEPT:]
    return {"focus": state.focus.model_copy(update={"notes": notes})}
