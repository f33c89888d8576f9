"""Telling why a decision went as it did."""

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.failures import ASKING, Candidate, Handling
from toedac.domain.phases import kind_of, name_of
from toedac.domain.requests import Request
from toedac.domain.text import count, shorten
from toedac.projections.narrate.phrases import (
    by_permission,
    merit,
    outlook,
    track_record,
    what_was_tried,
    worked,
)

SEARCHES = {
    "vectors": "searched by meaning and by words",
    "words": "searched by words only, without the embedding model",
    "empty": "held nothing to search",
}
ORIGINS = {
    "policy": "built in",
    "file": "written in the task",
    "experience": "remembered",
    "template": "from a template",
    "remedy": "a remedy",
    "hint": "reported to work, but not verified",
    "reasoner": "proposed by the reasoner",
    "agent": "the coding agent",
    "owner": "the owner's fix for this failure",
    "trial": "found by a trial",
}
_GIVEN_UP = {
    "probe": "Went on without the optional probe {}",
    "criterion": "Left {} unproven",
    "action": "Left the service {} for the agent to mend",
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
    # With `explore: 1` all chances are equal, but for rounding.
    return any(
        o.probability > handling.chosen.probability - 1e-9 for o in handling.others if o.probability
    )


def why_chosen(handling: Handling, request: Request | None) -> str:
    chosen = handling.chosen
    if chosen.strategy in ASKING and chosen.fix:
        return f"Chose {_name(chosen)} because the owner gave it for the unmet criteria."
    if chosen.strategy in ASKING:
        whom = "parent" if chosen.strategy == "agent-interrupt" else "owner"
        cause = _DEAD_ENDS[request.reason if request else "no_recovery"]
        offer = request and request.offer
        offered = f", and offered `{shorten(str(offer), 80)}`" if offer else ""
        return f"Asked the {whom} because {cause}{offered}."
    if handling.until and chosen.why:
        return f"The provider did not serve, which spends no attempt: {chosen.why}."
    if handling.until:
        return "Waited because the rate limit named the time at which it resets."
    if chosen.strategy == "replan":
        return "Chose a new plan because no retry or fix could still be tried unattended."
    if was_explored(handling):
        first = handling.others[0]
        favoured = first.probability > chosen.probability + 1e-9
        favourite = f"; the favourite was {_name(first)}" if favoured else ""
        chance = f"with a chance of {chosen.probability:.0%}"
        return f"Drew {_name(chosen)} at random, {chance}, to explore{favourite}."
    standing = _standing(chosen, handling.others)
    if chosen.tried and not (chosen.recovered or chosen.cleared or chosen.trial_recovered):
        failed = count(chosen.tried, "try", "tries")
        return f"Chose {_name(chosen)} despite {failed} without recovery, because {standing}."
    return f"Chose {_name(chosen)} because {_merit(chosen)}, and {standing}."


def why_stopped(event: ev.GaveUp | ev.Stopping) -> str:
    untried = event.impasse.untried if event.impasse else ()
    left = f"; {_name(untried[0])} was known, and left untried" if untried else ""
    if isinstance(event, ev.GaveUp):
        what = _GIVEN_UP[kind_of(event.step)].format(name_of(event.step))
        return f"{what} because nothing more could be tried unattended{left}."
    if event.reason not in _DEAD_ENDS:
        return f"Stopped because {event.detail}."
    cause = _DEAD_ENDS[event.reason] if event.impasse else shorten(event.detail)
    return f"Failed because {cause}, and with `escalate: fail` nobody is asked{left}."


def why_estimated(event: ev.Estimated) -> str:
    question = f"; this was open: {shorten(event.question)}" if event.question else "."
    return f"{_VERDICTS[event.verdict]}: {outlook(event.forecast)}{question}"


def _name(candidate: Candidate) -> str:
    name = shorten(what_was_tried(candidate.strategy, candidate.fix), 80)
    return f"`{name}`" if candidate.fix else name


def _merit(chosen: Candidate) -> str:
    if chosen.permission:
        rest = _merit(chosen.model_copy(update={"permission": None}))
        return f"{rest}, it was {by_permission(chosen)}"
    if chosen.why:
        return f"{ORIGINS[chosen.origin].removeprefix('from ')} gave it ({merit(chosen)})"
    if chosen.trial_tried:
        return f"it had {track_record(chosen)}"
    if chosen.tried:
        return f"it had {worked(chosen.tried, chosen.recovered, chosen.cleared)} on like failures"
    if chosen.class_recovered:
        return f"it had {track_record(chosen)}"
    return {
        "policy": "failures of this class may pass by themselves",
        "file": "the task names it for this failure",
        "reasoner": "the reasoner proposed it",
        "owner": "the owner gave it for this failure",
        "agent": "the criterion was still unmet",
    }.get(chosen.origin, "experience suggested it")


def _standing(chosen: Candidate, others: tuple[Candidate, ...]) -> str:
    rivals = [other for other in others if other.origin != "hint"]
    if not rivals:
        return (
            "the others were only unverified reports"
            if others
            else "it was the only candidate left"
        )
    best = max(rivals, key=lambda rival: rival.worth)
    if best.rule and best.probability == 0 and best.worth > chosen.worth:
        return f"{_name(best)} is more general, or could not run unattended"
    if best.worth > chosen.worth:
        return f"{_name(best)}, which ranked higher, could not run unattended"
    if best.promise < chosen.promise:
        return f"its promise of {chosen.promise:.2f} beat the {best.promise:.2f} of {_name(best)}"
    if best.seconds > chosen.seconds:
        return f"it was quicker than {_name(best)}, which took {format_duration(best.seconds)}"
    return f"it came before {_name(best)}, which was no more promising"
