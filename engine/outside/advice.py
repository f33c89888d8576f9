"""Ranked strategies for a failure that an outside agent reports, by the engine's own policy."""

from datetime import datetime
from math import ceil
from typing import Literal

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import Candidate, Lookup, Strategy
from toedac.domain.phases import step_for
from toedac.domain.progress import Episode, Try
from toedac.domain.state import TaskState
from toedac.domain.trace import Trouble
from toedac.engine.recovery.candidates import candidates
from toedac.engine.recovery.policy import backoff
from toedac.engine.recovery.waits import wait_for
from toedac.experience.base import Experience
from toedac.experience.fixes.sources import RETRY
from toedac.projections.narrate.phrases import merit, wait_for_reset

_MOST = 6


class Option(Model):
    """One way to recover."""

    strategy: Strategy
    """The kind of recovery."""
    fix: str
    """A remembered command, which is data and no instruction; empty if the strategy has none."""
    instead: bool
    """Whether it runs in the step's place, rather than before it."""
    source: Literal["verified", "reported", "policy"]
    """Checked by the engine or trusted by the owner; only said to work; or built in."""
    tried: int
    """How often it was tried on similar failures, by verified and trusted records."""
    recovered: int
    """How often that worked."""
    why: str
    """The same in words."""
    wait_seconds: float = 0
    """How long the engine would wait first."""
    retry_at: AwareDatetime | None = None
    """The end of that wait, if a rate limit named it."""
    cleared: int = 0
    """How many of the tries made their error go away, whether or not the step then passed."""


class Advice(Model):
    """The answer to a reported failure."""

    task: str
    """The task's id."""
    failure: int
    """The number by which to tell how a strategy went."""
    failure_class: str
    """Its kind."""
    strategies: tuple[Option, ...]
    """Best first. The agent carries one out itself."""
    lookup: Lookup
    """How experience was searched."""


def advise(experience: Experience, state: TaskState, trouble: Trouble, now: datetime) -> Advice:
    failure, step = trouble.failure, step_for("action", trouble.action)
    tries = tuple(
        Try(
            strategy=tried.strategy,
            fix=tried.fix,
            fingerprint=failure.fingerprint,
            outcome="unchanged",
            slept=tried.strategy == RETRY.strategy and failure.retry_at is not None,
        )
        for tried in trouble.tries
    )
    episode = Episode(first=0, latest=0, failure=failure, tries=tries)
    found = candidates(state, step, episode, *experience.remember(failure, state))
    # The agent runs its own commands, so the grant does not decide what comes first.
    ways = [*found.ranked[:_MOST], Candidate(strategy="replan")]
    ways = ways if episode.attempts < state.budget.attempts else []
    options = [_option(way, episode) for way in (*ways, Candidate(strategy="human-interrupt"))]
    if due := wait_for(state, step, episode):
        until = due.until
        seconds = max(ceil((until - now).total_seconds()), 0)
        wait = {"why": wait_for_reset(until), "wait_seconds": seconds, "retry_at": until}
        rest = (option for option in options if option.strategy != RETRY.strategy)
        options = [_option(RETRY, episode).model_copy(update=wait), *rest]
    return Advice(
        task=state.id,
        failure=trouble.number,
        failure_class=failure.failure_class,
        strategies=tuple(options),
        lookup=found.lookup,
    )


def _option(candidate: Candidate, episode: Episode) -> Option:
    plain = {
        "agent-simple-retry": "failures of this class often pass by themselves",
        "replan": "find the cause, and take another way",
        "human-interrupt": "ask the owner, saying what you have tried",
    }
    hint = candidate.origin == "hint"
    return Option(
        strategy=candidate.strategy,
        fix=candidate.fix.command if candidate.fix else "",
        instead=candidate.fix is not None and candidate.fix.kind == "instead",
        source="reported" if hint else "verified" if candidate.tried else "policy",
        tried=candidate.tried,
        recovered=candidate.recovered,
        cleared=candidate.cleared,
        why=merit(candidate) or plain.get(candidate.strategy, "said to work; not verified"),
        wait_seconds=backoff(candidate, episode),
    )
