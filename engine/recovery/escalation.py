"""Asking the owner, or failing if the task says never to wait for one."""

from toedac.domain.base import format_duration
from toedac.domain.commands import Ask, Choose, Fail
from toedac.domain.failures import Candidate, Lookup
from toedac.domain.phases import name_of
from toedac.domain.requests import DeadEnd, Request
from toedac.domain.state import Episode, TaskState
from toedac.domain.text import count, shorten
from toedac.engine.context import Context
from toedac.engine.recovery.candidates import POLICY, Options
from toedac.projections.narrate import OUTCOMES, track_record
from toedac.storage.ids import new_id

_NAMED = 3


def escalate(context: Context, step: str, reason: DeadEnd, found: Options, lookup: Lookup) -> None:
    state = context.state
    failure = state.episodes[step].failure
    what = f"{name_of(step)} failed: {failure.headline} [{failure.failure_class}]"
    if state.spec.recovery.escalate == "fail":
        context.issue(Fail(reason, what))
        return
    untried = (*found.automatic, *found.offers)
    fixes = [candidate for candidate in untried if candidate.fix][:_NAMED]
    request = Request(
        id=new_id(),
        kind="budget" if reason == "budget_exhausted" else "input",
        reason=reason,
        step=step,
        question="\n".join([what, *_story(state, step, reason, fixes)]),
        offer=fixes[0].fix if fixes else None,
        evidence=failure.evidence,
    )
    asking = Candidate(strategy="human-interrupt", probability=1.0)
    context.issue(Choose(step, POLICY, lookup, asking, untried[:8], request=request))


def _story(state: TaskState, step: str, reason: DeadEnd, fixes: list[Candidate]) -> list[str]:
    episode = state.episodes[step]
    lines = _tried(episode)
    if state.needs_word(step):
        lines.append("It is marked `once`, so it is not started again without your word.")
    elif reason == "budget_exhausted":
        lines.append(f"Its budget of {count(state.budget.attempts, 'attempt')} is spent.")
    for index, candidate in enumerate(fixes):
        record = track_record(candidate) or "written in the task"
        lines.append(f"{'Also known' if index else 'Offered'}: {candidate.fix}: {record}")
    return lines


def _tried(episode: Episode) -> list[str]:
    return [
        f"Tried: {shorten(str(tried.fix or 'a retry'), 120)}, which {OUTCOMES[tried.outcome]}"
        for tried in episode.tries[-8:]
        if tried.outcome != "abandoned"
    ]


def ask_for_time(context: Context) -> None:
    spent = f"the time budget of {format_duration(context.state.budget.time)} is spent"
    request = Request(id=new_id(), kind="budget", reason="budget_exhausted", question=spent)
    _ask_or_fail(context, request, "budget_exhausted")


def ask_to_repeat(context: Context, step: str) -> None:
    lost = context.state.progress(step).status == "unknown"
    why = "was cut short, and may or may not have had its effect" if lost else "is no longer up"
    question = f"{name_of(step)} is marked `once` and {why}; start it again?"
    request = Request(id=new_id(), kind="approval", reason="approval", step=step, question=question)
    _ask_or_fail(context, request, "no_recovery")


def _ask_or_fail(context: Context, request: Request, reason: str) -> None:
    asks = context.state.spec.recovery.escalate == "ask"
    context.issue(Ask(request) if asks else Fail(reason, request.question.partition(";")[0]))
