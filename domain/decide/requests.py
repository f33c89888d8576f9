"""Rules for asking a person, and for their answers."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.authority import needs_approval, would_repeat
from toedac.domain.base import format_duration
from toedac.domain.budget import MAX_DEPTH, Budget, Limit
from toedac.domain.completion import awaits_only_people
from toedac.domain.decide.queueing import stay_paused
from toedac.domain.decide.recovery import finish_handling
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.decide.teaching import require_fitting
from toedac.domain.errors import Refused
from toedac.domain.phases import (
    ADDITION_STEP,
    ESTIMATE_STEP,
    PLAN_STEP,
    RESULT_STEP,
    TARGET_STEP,
    kind_of,
)
from toedac.domain.requests import Answer, Request
from toedac.domain.state import TaskState


@rule(cmd.Ask)
def ask(state: TaskState, intent: cmd.Ask, at: datetime) -> Events:
    request = intent.request
    require(state.spec.recovery.escalate == "ask", "this task never waits for a person")
    require(request.id not in state.requests, "that request is open already")
    require(not request.handed_up and request.offer is None, "that takes a failure to handle")
    whole = request.limit is not None or (request.step is None and request.reason == "no_worker")
    require((request.step is None) == whole, "a limit is the whole task's")
    if step := request.step:
        require(not state.progress(step).request, f"{step} waits for an answer already")
        require(_is_due(state, request, step), f"there is nothing to ask about {step}")
    yield ev.RequestOpened(request=request)


def _is_due(state: TaskState, request: Request, step: str) -> bool:
    if request.kind == "acceptance":
        return awaits_only_people(state) and (step == RESULT_STEP or kind_of(step) == "criterion")
    milestones = {
        TARGET_STEP: state.proposal is not None,
        ADDITION_STEP: state.proposal is not None,
        ESTIMATE_STEP: state.stage == "plan",
        PLAN_STEP: state.stage == "review",
    }
    return milestones.get(step, would_repeat(state, step) or needs_approval(state, step))


@rule(cmd.RecordNotice, while_stopping=True)
def record_notice(state: TaskState, intent: cmd.RecordNotice, at: datetime) -> Events:
    yield ev.Notified(request=intent.request, error=intent.error)


@rule(cmd.RecordStopNotice, in_session=False, while_stopping=True, when_final=True)
def record_stop_notice(state: TaskState, intent: cmd.RecordStopNotice, at: datetime) -> Events:
    yield ev.StopNotified(ending=intent.ending, error=intent.error)


@rule(cmd.Note, roles=("owner",), in_session=False)
def note(state: TaskState, intent: cmd.Note, at: datetime) -> Events:
    yield ev.Noted(text=intent.text)


@rule(cmd.Dismiss, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def dismiss(state: TaskState, intent: cmd.Dismiss, at: datetime) -> Events:
    require(state.parent is None, f"task {state.id} is a child; dismiss its root")
    yield ev.Dismissed(need=intent.need)


@rule(cmd.RetryChild, roles=("parent",), in_session=False)
def retry_child(state: TaskState, intent: cmd.RetryChild, at: datetime) -> Events:
    """A parent may have a failed step tried again. It authorises no command."""
    request = state.requests.get(intent.request)
    if request is None or not request.handed_up:
        raise Refused(f"request {intent.request} is not open to a parent")
    yield ev.RequestAnswered(
        request=request.id, step=request.step, answer=Answer(verdict="approve")
    )


@rule(cmd.AnswerRequest, roles=("owner", "approver"), in_session=False)
def answer_request(state: TaskState, intent: cmd.AnswerRequest, at: datetime) -> Events:
    request = state.requests.get(intent.request)
    if request is None:
        raise Refused(f"request {intent.request} is closed")
    answer = _spelled_out(state, request, intent.answer)
    yield ev.RequestAnswered(request=request.id, step=request.step, answer=answer)
    if request.step:
        yield from _end_handling(state, request, request.step, answer)
    yield from stay_paused(state)


def _end_handling(state: TaskState, request: Request, step: str, answer: Answer) -> Events:
    if answer.verdict == "reject":
        asked = (handling := state.handling(step)) and handling.stage == "asking"
        yield from finish_handling(state, step, "rejected" if asked else "abandoned")
    elif answer.verdict == "skip" or (answer.verdict == "budget" and request.kind == "budget"):
        # With more attempts, Decide chooses again; the person has tried nothing.
        yield from finish_handling(state, step, "abandoned")


def _spelled_out(state: TaskState, request: Request, answer: Answer) -> Answer:
    """The answer with everything that it authorises written into it."""
    step, verdict = request.step, answer.verdict
    require((verdict == "fix") == (answer.fix is not None), "only a fix answer names a command")
    require(verdict != "budget" or answer.budget, "a budget answer needs the new totals")
    if verdict == "skip":
        skippable = step is not None and kind_of(step) in ("action", "probe", "addition")
        require(skippable, "only an action or a probe can be skipped")
    handling = state.handling(step) if step else None
    about_failure = handling is not None and handling.stage == "asking"
    require(verdict != "fix" or about_failure, "this request is not about a failure")
    if step and answer.fix:
        require_fitting(state, step, answer.fix)
    if verdict == "budget":
        require(about_failure or request.limit, "this request needs --approve or --reject")
        require(request.kind != "approval", "this request needs --approve or --reject")
    if request.limit and verdict != "reject":
        return answer.model_copy(update={"budget": _raised(state, request.limit, answer.budget)})
    if step and answer.budget and (request.kind, verdict) == ("budget", "budget"):
        used = state.episodes[step].attempts
        more = answer.budget.attempts > used or answer.budget.replans > state.budget.replans
        require(more, f"attempts is a total, and {used} are spent")
    return answer.model_copy(update={"fix": request.offer}) if verdict == "approve" else answer


def _raised(state: TaskState, limit: Limit, asked: Budget | None) -> Budget:
    """The budget with room under that limit: as asked, or with as much again as at the start."""
    used = (state.committed.model_dump() | {"time": state.seconds}).get(limit, 0)
    floor = max(getattr(state.budget, limit), used)
    if asked is None:
        total = floor + (getattr(state.spec.budget, limit) or 1)
        total = min(total, MAX_DEPTH) if limit == "depth" else total
        asked = state.budget.model_copy(update={limit: total})
    shown = format_duration(floor) if limit == "time" else f"{floor:g}"
    require(getattr(asked, limit) > floor, f"{limit} is a total, and it must be above {shown}")
    return asked
