"""Rules for asking a person, and for their answers."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.decide.recovery import finish_handling
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Refused
from toedac.domain.phases import kind_of
from toedac.domain.requests import Answer, Request
from toedac.domain.state import TaskState


@rule(cmd.Ask)
def ask(state: TaskState, intent: cmd.Ask, at: datetime) -> Events:
    request = intent.request
    require(state.spec.recovery.escalate == "ask", "this task never waits for a person")
    require(request.id not in state.requests, "that request is open already")
    if step := request.step:
        progress = state.progress(step)
        idle = progress.status in ("unknown", "pending") and not progress.request
        require(idle and progress.first_start, f"there is nothing to ask about {step}")
    yield ev.RequestOpened(request=request)


@rule(cmd.AnswerRequest, roles=("owner", "approver"), in_session=False)
def answer_request(state: TaskState, intent: cmd.AnswerRequest, at: datetime) -> Events:
    request = state.requests.get(intent.request)
    if request is None:
        raise Refused(f"request {intent.request} is closed")
    answer = _spelled_out(state, request, intent.answer)
    yield ev.RequestAnswered(request=request.id, step=request.step, answer=answer)
    if request.step is None:
        return
    if answer.verdict == "reject":
        yield from finish_handling(state, request.step, "rejected")
    elif answer.verdict == "skip" or (answer.verdict == "budget" and request.kind == "budget"):
        # With more attempts, Decide chooses again; the person has tried nothing.
        yield from finish_handling(state, request.step, "abandoned")


def _spelled_out(state: TaskState, request: Request, answer: Answer) -> Answer:
    """The answer with everything that it authorises written into it."""
    step, verdict = request.step, answer.verdict
    require((verdict == "fix") == (answer.fix is not None), "only a fix answer names a command")
    require(verdict != "budget" or answer.budget, "a budget answer needs the new totals")
    if verdict == "skip":
        skippable = step is not None and kind_of(step) in ("action", "probe")
        require(skippable, "only an action or a probe can be skipped")
    if verdict == "fix":
        require(step and request.kind != "approval", "this request is not about a failure")
    if verdict == "budget":
        require(request.kind != "approval", "this request needs --approve, --skip or --reject")
    if verdict == "approve" and step is None and answer.budget is None:
        time = max(state.budget.time, state.seconds) + state.spec.budget.time
        return answer.model_copy(update={"budget": state.budget.model_copy(update={"time": time})})
    if answer.budget and request.kind == "budget":
        if step is None:
            spent = format_duration(state.seconds)
            require(answer.budget.time > state.seconds, f"time is a total, and {spent} is spent")
        elif verdict == "budget":
            used = state.episodes[step].attempts
            require(answer.budget.attempts > used, f"attempts is a total, and {used} are spent")
    return answer.model_copy(update={"fix": request.offer}) if verdict == "approve" else answer
