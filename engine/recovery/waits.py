"""Waiting for a limit to reset or a provider to come back, and calling in a fallback agent."""

from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from toedac.domain.authority import would_repeat
from toedac.domain.base import format_duration
from toedac.domain.failures import PASSING, Outage
from toedac.domain.phases import name_of
from toedac.domain.progress import Episode
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.domain.turns import relief
from toedac.engine.recovery.candidates import is_unmet

MOST_SLEEPS, MOST_BACKOFFS = 20, 12
_LONGEST_BACKOFF = 300
_TRUSTED = 3
"""After so many waits running, a server that keeps naming a moment is given longer."""


class Delay(NamedTuple):
    until: datetime
    why: str | None = None
    """Absent if the failure named the time."""


def wait_for(
    state: TaskState, step: str, episode: Episode, now: datetime | None = None
) -> Delay | None:
    """``now`` matters once the clock has been set back, since the events' times are then ahead."""
    failure, now = episode.failure, min(state.at, now or state.at)
    slept = len(list(takewhile(lambda tried: tried.slept, reversed(episode.tries))))
    if slept >= MOST_SLEEPS or is_unmet(state, step) or would_repeat(state, step):
        return None
    until = next_try(failure.retry_at, failure.outage, slept, now)
    other = relief(state, step) if failure.outage not in (None, "fault") else None
    if other and (agent := state.action(name_of(step)).agent):
        place, free = other
        name = shorten(str(agent.lineup[place]), 80)
        if free <= state.at:  # Agents whose limits pass at once must not hand over for ever.
            pause = _backoff(slept - _TRUSTED - len(agent.lineup))
            return Delay(now + pause, f"{name} takes over")
        if failure.retry_at or not until:
            return Delay(free, f"wait for the limit of {name}, which resets first")
    if until is None or until == failure.retry_at:
        return Delay(until) if until else None
    seconds = format_duration((until - now).total_seconds())
    return Delay(until, f"wait {seconds} for the provider, and try again")


def next_try(
    retry_at: datetime | None, outage: Outage | None, slept: int, now: datetime
) -> datetime | None:
    """None if waiting will not help, or has gone on long enough."""
    if retry_at and slept < MOST_SLEEPS:
        distrusted = outage and slept >= _TRUSTED
        return max(retry_at, now + _backoff(slept - _TRUSTED)) if distrusted else retry_at
    return now + _backoff(slept) if outage in PASSING and slept < MOST_BACKOFFS else None


def _backoff(slept: int) -> timedelta:
    return timedelta(seconds=min(2**slept, _LONGEST_BACKOFF) if slept >= 0 else 0)
