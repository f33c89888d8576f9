"""The register of tellers, and the phrases that they share."""

from collections.abc import Callable
from datetime import UTC, datetime
from math import ceil
from typing import Any, Protocol, TypeVar

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.failures import Candidate, Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.helpers import Usage
from toedac.domain.text import SHORT_ID, count

E = TypeVar("E", bound=ev.Event)
Line = tuple[str, str]
TELLERS: dict[type[ev.Event], Callable[[Any], Line]] = {}
OUTCOMES = {
    "recovered": "worked",
    "changed": "led to a different failure",
    "unchanged": "did not help",
    "fix_failed": "could not be carried out",
    "rejected": "was answered with no",
    "abandoned": "was dropped",
}


class Tallied(Protocol):
    """A fix with its counts, in tasks and in trials."""

    tried: int
    recovered: int
    cleared: int
    trial_tried: int
    trial_recovered: int


def worked(tried: int, recovered: int, cleared: int) -> str:
    tries = count(tried, "time")
    if cleared > recovered:
        return f"cleared the error {cleared} of {tries}, recovered {recovered}"
    return f"worked {recovered} of {tries}"


def merit(candidate: Candidate) -> str:
    """What lets it run, what its template or remedy says, and how it did before."""
    return "; ".join(
        filter(None, (by_permission(candidate), candidate.why, track_record(candidate)))
    )


def by_permission(candidate: Candidate) -> str:
    if candidate.permission:
        return f"permitted always (permission {candidate.permission[:SHORT_ID]})"
    return "the owner's fix for this failure" if candidate.origin == "owner" else ""


def track_record(candidate: Candidate) -> str:
    """How a candidate did before, or nothing if it is new."""
    return "; ".join(filter(None, (_in_tasks(candidate), in_trials(candidate))))


def own_record(fix: Tallied) -> str:
    in_tasks = worked(fix.tried, fix.recovered, fix.cleared) * bool(fix.tried)
    return "; ".join(filter(None, (in_tasks, in_trials(fix))))


def in_trials(fix: Tallied) -> str:
    cases = count(fix.trial_tried, "case")
    return f"cured {fix.trial_recovered} of {cases} in trials" * bool(fix.trial_tried)


def _in_tasks(candidate: Candidate) -> str:
    if not candidate.tried:
        tries = count(candidate.class_tried, "time")
        elsewhere = f"worked {candidate.class_recovered} of {tries} on other failures of this class"
        return elsewhere if candidate.class_tried else ""
    text = worked(candidate.tried, candidate.recovered, candidate.cleared)
    if not candidate.rule:
        text += " on this failure" if candidate.same_failure else " on failures like this"
    if not candidate.precedents:
        return text
    last = candidate.precedents[0]
    where = f"trusted report {last.report[:SHORT_ID]}" if last.report else None
    return f"{text} (last in {where or f'task {last.task[:SHORT_ID]}'})"


def wait_for_reset(moment: datetime) -> str:
    left = format_duration(max(ceil((moment - datetime.now(UTC)).total_seconds()), 0))
    return f"wait {left} for the rate limit to reset, and only then retry"


def outlook(forecast: Forecast) -> str:
    if forecast.chance is None:
        return "no similar task in experience"
    tokens = f", {forecast.tokens:,} tokens" if forecast.tokens else ""
    usd = f", ${forecast.usd:.4f}" if forecast.usd else ""
    return (
        f"by {count(forecast.tasks, 'similar task')}, a {forecast.chance:.0%} chance to complete "
        f"in about {format_duration(forecast.seconds or 0)}{tokens}{usd}"
    )


def what_was_tried(strategy: str, fix: Remedy | None) -> str:
    plain = {
        "agent-simple-retry": "a retry",
        "agent-auto-retry": "another turn of the agent",
        "replan": "a new plan",
        "agent-interrupt": "asking the parent",
        "human-interrupt": "asking the owner",
    }
    return str(fix) if fix else plain[strategy]


def tells(kind: type[E]) -> Callable[[Callable[[E], Line]], None]:
    def register(teller: Callable[[E], Line]) -> None:
        TELLERS[kind] = teller

    return register


def in_words(name: str) -> str:
    return name.replace("_", " ")


def cost(usage: Usage | None) -> str:
    tokens = f", {usage.tokens:,} tokens" if usage and usage.tokens else ""
    return tokens + (f", ${usage.usd:.4f}" if usage and usage.usd else "")


UNDO_FATES = {None: "failed", "owed": "is still owed", "unknown": "was cut off"}


def undo_fate(exit_code: int | None, left: str | None, cause: str | None) -> str:
    """Of an undo that did not pass."""
    if left == "unknown":
        return f"{UNDO_FATES[left]}: it may or may not have taken effect"
    return f"{UNDO_FATES[left]}: {cause or f'it {how_it_ended(exit_code)}'}"


def how_it_ended(exit_code: int | None) -> str:
    return "was stopped" if exit_code is None else f"exited with {exit_code}"
