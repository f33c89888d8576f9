"""At a dead end: asking the parent or the owner, or failing if the task never waits."""

from typing import Any

from toedac.domain.authority import needs_approval, would_repeat
from toedac.domain.commands import AwaitChild, Choose, Fail
from toedac.domain.failures import Candidate, Impasse, Lookup
from toedac.domain.phases import name_of
from toedac.domain.progress import Episode
from toedac.domain.requests import DeadEnd, Request
from toedac.domain.state import TaskState
from toedac.domain.text import count, shorten
from toedac.engine.recovery.candidates import POLICY, Options
from toedac.engine.session.context import Context
from toedac.projections.narrate.phrases import OUTCOMES, track_record, what_was_tried
from toedac.storage.ids import new_id

_NAMED, _KEPT = 3, 8
_ORIGINS = {
    "file": "written in the task",
    "reasoner": "proposed by the reasoner",
    "hint": "reported to work, but not verified",
}


def escalate(context: Context, step: str, reason: DeadEnd, found: Options, lookup: Lookup) -> None:
    state = context.state
    failure = state.episodes[step].failure
    what = f"{name_of(step)} failed: {failure.headline} [{failure.failure_class}]"
    if state.progress(step).child_waits:  # The child's own request is the one to answer.
        context.issue(AwaitChild(name_of(step), "no_recovery" if reason == "approval" else reason))
        return
    if state.spec.recovery.escalate == "fail":
        context.issue(Fail(reason, what, impasse(state, step, found, lookup)))
        return
    untried = (*found.automatic, *found.offers)
    fixes = [candidate for candidate in untried if candidate.fix][:_NAMED]
    kinds: dict[str, Any] = {"budget_exhausted": "budget", "approval": "approval"}
    # What only a person may allow is never left to a parent.
    personal = reason == "approval" or would_repeat(state, step) or needs_approval(state, step)
    handed_up = state.parent is not None and not personal
    request = Request(
        id=new_id(),
        kind=kinds.get(reason, "input"),
        reason=reason,
        step=step,
        question="\n".join([what, *_story(state, step, reason, fixes)]),
        offer=fixes[0].fix if fixes else None,
        evidence=failure.evidence,
        handed_up=handed_up,
    )
    asking = Candidate(
        strategy="agent-interrupt" if handed_up else "human-interrupt", probability=1.0
    )
    context.issue(Choose(step, POLICY, lookup, asking, untried[:_KEPT], request=request))


def impasse(state: TaskState, step: str, found: Options, lookup: Lookup) -> Impasse:
    episode = state.episodes[step]
    return Impasse(
        step=step,
        failure=episode.latest,
        place=len(episode.tries) + 1,
        lookup=lookup,
        untried=(*found.automatic, *found.offers)[:_KEPT],
    )


def _story(state: TaskState, step: str, reason: DeadEnd, fixes: list[Candidate]) -> list[str]:
    episode = state.episodes[step]
    lines = _tried(episode)
    if would_repeat(state, step):
        lines.append("It is marked `once`, so it is not started again without your word.")
    elif reason == "budget_exhausted":
        lines.append(f"Its budget of {count(state.budget.attempts, 'attempt')} is spent.")
    for index, candidate in enumerate(fixes):
        record = track_record(candidate) or _ORIGINS[candidate.origin]
        lines.append(f"{'Also known' if index else 'Offered'}: {candidate.fix}: {record}")
    return lines


def _tried(episode: Episode) -> list[str]:
    return [
        f"Tried: {shorten(what_was_tried(tried.strategy, tried.fix), 120)}, "
        f"which {OUTCOMES[tried.outcome]}"
        for tried in episode.tries[-8:]
        if tried.outcome != "abandoned"
    ]
