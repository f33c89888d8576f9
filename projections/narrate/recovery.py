"""Telling failures, and what was done about them."""

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.permissions import FixPermission
from toedac.domain.phases import name_of
from toedac.domain.text import SHORT_ID, at_most, shorten
from toedac.projections.narrate.phrases import (
    OUTCOMES,
    Line,
    by_permission,
    how_it_ended,
    merit,
    tells,
    what_was_tried,
)


@tells(ev.FailureRecorded)
def _(event: ev.FailureRecorded) -> Line:
    failure = event.failure
    what = "the fix failed" if event.of_fix else "failed"
    return name_of(event.step), f"{what}: {failure.headline} [{failure.failure_class}]"


@tells(ev.HandlingStarted)
def _(event: ev.HandlingStarted) -> Line:
    handling, chosen = event.handling, event.handling.chosen
    if handling.until:
        return name_of(handling.step), chosen.why or "wait for the rate limit to reset"
    if chosen.fix is None and chosen.strategy != "agent-simple-retry":
        return name_of(handling.step), what_was_tried(chosen.strategy, None).replace(
            "asking", "ask"
        )
    if chosen.strategy == "human-interrupt":
        return name_of(handling.step), f"{chosen.fix}: given by the owner"
    if chosen.origin == "reasoner":
        why = filter(None, ("proposed by the reasoner", by_permission(chosen)))
        return name_of(handling.step), f"{chosen.fix}: {'; '.join(why)}"
    what = str(chosen.fix) if chosen.fix else f"try again in {format_duration(handling.delay)}"
    untried = "written in the task, and new to this failure" if chosen.fix else "it may pass"
    drawn = f" (drawn at {chosen.probability:.0%})" if 0 < chosen.probability < 1 else ""
    return name_of(handling.step), f"{what}: {merit(chosen) or untried}{drawn}"


@tells(ev.FixFinished)
def _(event: ev.FixFinished) -> Line:
    return name_of(event.step), f"the fix {how_it_ended(event.exit_code)}"


@tells(ev.HandlingFinished)
def _(event: ev.HandlingFinished) -> Line:
    what = what_was_tried(event.strategy, event.fix)
    return name_of(event.step), f"{shorten(what, 120)} {OUTCOMES[event.outcome]}"


@tells(ev.GaveUp)
def _(event: ev.GaveUp) -> Line:
    known = [c.fix for c in event.impasse.untried if c.fix] if event.impasse else ()
    left = f" unattended; {shorten(str(known[0]), 120)} is known" if known else ""
    return name_of(event.step), f"nothing is left to try{left}"


@tells(ev.ServiceDown)
def _(event: ev.ServiceDown) -> Line:
    edited = f"the service starts again, after edits to {shorten(', '.join(event.edited), 120)}"
    return event.action, edited if event.edited else "the service is no longer up"


@tells(ev.ServiceStopped)
def _(event: ev.ServiceStopped) -> Line:
    return name_of(event.step), "the owner stopped what it had left running"


@tells(ev.AgentCured)
def _(event: ev.AgentCured) -> Line:
    files = f", in {shorten(', '.join(event.files), 120)}" if event.files else ""
    return name_of(event.step), f"the agent cured it{files}; kept as experience"


@tells(ev.FixLearnt)
def _(event: ev.FixLearnt) -> Line:
    error = shorten(event.failure.headline, 100)
    return name_of(event.step), f"learnt that {shorten(event.fix.command)} fixes: {error}"


@tells(ev.PermissionsChanged)
def _(event: ev.PermissionsChanged) -> Line:
    def named(permissions: tuple[FixPermission, ...]) -> str:
        each = [f"{shorten(p.what, 60)} ({p.id[:SHORT_ID]})" for p in reversed(permissions)]
        return ", ".join(at_most(2, each))

    parts = (("no longer permitted", event.revoked), ("permitted in this project", event.added))
    return "always", "; ".join(f"{what}: {named(some)}" for what, some in parts if some)


tells(ev.FixStarted)(lambda event: (name_of(event.step), f"fix: {event.command}"))
tells(ev.Replanning)(lambda event: ("plan", f"looking again, after {name_of(event.step)} failed"))
tells(ev.EffectLost)(lambda event: (name_of(event.step), f"outcome unknown: {event.cause}"))
