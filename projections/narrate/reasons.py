"""Telling why a decision went as it did."""

from toedac.domain import events as ev
from toedac.domain.failures import Candidate, Handling
from toedac.domain.requests import Request
from toedac.domain.text import count, shorten
from toedac.projections.narrate.phrases import what_was_tried

SEARCHES = {
    "vectors": "searched by meaning and by words",
    "words": "searched by words only, without the embedding model",
    "empty": "held nothing to search",
}
ORIGINS = {
    "policy": "built in",
    "file": "written in the task",
    "experience": "remembered",
    "hint": "reported, not verified",
    "reasoner": "proposed by the reasoner",
    "agent": "the coding agent",
}
_DEAD_ENDS = {
    "no_recovery": "nothing was left that could be tried unattended",
    "stalled": "the same failure kept coming back with no progress",
    "infeasible": "the work could not go on as it stood",
    "budget_exhausted": "the attempts were spent",
    "approval": "going on needed a person's word",
}
_VERDICTS = {"go": "Went ahead", "observe": "Chose to observe more", "ask": "Asked the owner"}


def was_explored(handling: Handling) -> bool:
    chosen = handling.chosen
    return any(
        (rival.probability, rival.promise) > (chosen.probability, chosen.promise)
        for rival in _rivals(handling)
    )


def why_chosen(handling: Handling, request: Request | None) -> str:
    chosen, rivals = handling.chosen, _rivals(handling)
    if chosen.strategy.endswith("interrupt"):
        whom = "parent" if chosen.strategy == "agent-interrupt" else "owner"
        cause = _DEAD_ENDS[request.reason if request else "no_recovery"]
        offer = (
            f", and offered `{shorten(str(request.offer), 80)}`"
            if request and request.offer
            else ""
        )
        return f"Asked the {whom} because {cause}{offer}."
    if handling.until:
        return "Waited because the rate limit named the time at which it resets."
    if chosen.strategy == "replan":
        return "Chose a new plan because no retry or fix could still be tried unattended."
    if was_explored(handling):
        return (
            f"Drew {_name(chosen)} at random, with a chance of {chosen.probability:.0%}, "
            f"to explore; the favourite was {_name(rivals[0])}."
        )
    standing = _standing(chosen, handling.others)
    if chosen.tried and not chosen.recovered:
        failed = count(chosen.tried, "try", "tries")
        return f"Chose {_name(chosen)} despite {failed} without recovery, because {standing}."
    return f"Chose {_name(chosen)} because {_merit(chosen)}, and {standing}."


def why_estimated(event: ev.Estimated) -> str:
    similar = event.forecast.similar
    completed = sum(task.status == "completed" for task in similar)
    known = f"{completed} of {count(len(similar), 'similar task')} had completed"
    question = f", and this was open: {shorten(event.question)}" if event.question else "."
    return (
        f"{_VERDICTS[event.verdict]}; {known if similar else 'no similar task was known'}{question}"
    )


def _rivals(handling: Handling) -> list[Candidate]:
    """Those that a draw could have fallen on."""
    return [other for other in handling.others if other.probability]


def _name(candidate: Candidate) -> str:
    name = shorten(what_was_tried(candidate.strategy, candidate.fix), 80)
    return f"`{name}`" if candidate.fix else name


def _merit(chosen: Candidate) -> str:
    if chosen.tried:
        return f"it had worked {chosen.recovered} of {count(chosen.tried, 'time')} on like failures"
    return {
        "policy": "failures of this class may pass by themselves",
        "file": "the task names it for this failure",
        "reasoner": "the reasoner proposed it",
        "agent": "the criterion was still unmet",
    }.get(chosen.origin, "experience suggested it")


def _standing(chosen: Candidate, rivals: tuple[Candidate, ...]) -> str:
    if not rivals:
        return "it was the only candidate left"
    if all(rival.origin == "hint" for rival in rivals):
        return "the others were only unverified reports"
    best = max((r for r in rivals if r.origin != "hint"), key=lambda rival: rival.promise)
    if best.promise > chosen.promise:
        return f"the more promising {_name(best)} could not run unattended"
    if best.promise == chosen.promise:
        return f"it came before {_name(best)}, which was no more promising"
    return f"its promise of {chosen.promise:.2f} beat the {best.promise:.2f} of {_name(best)}"
