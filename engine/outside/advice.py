"""Ranked strategies for a failure that an outside agent reports, by the engine's own policy."""

from typing import Literal

from toedac.domain.base import Model
from toedac.domain.failures import Candidate, Failure, Lookup, Strategy
from toedac.domain.phases import step_for
from toedac.domain.plan import Action, Plan
from toedac.domain.progress import Episode, Try
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.domain.trace import Trouble
from toedac.engine.recovery.candidates import options
from toedac.experience.base import Experience
from toedac.experience.diagnosis.fingerprint import excerpt, fingerprint, headline
from toedac.projections.narrate.phrases import track_record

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
    """Checked by the engine or trusted by the owner; only said to work; or a default."""
    tried: int
    """How often it was tried on similar failures, by verified and trusted records."""
    recovered: int
    """How often that worked."""
    why: str
    """The same in words."""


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


def reported_failure(experience: Experience, error: str, command: str) -> Failure:
    """``error`` and ``command`` are masked text."""
    error = excerpt(error)
    named = experience.classifier.classify(error)
    return Failure(
        phase="act-fail",
        failure_class=named,
        transient=experience.classifier.transient(named),
        fingerprint=fingerprint(error, command),
        headline=shorten(headline(error), 300),
        error=error,
        command=shorten(command, 1000),
    )


def advise(experience: Experience, state: TaskState, trouble: Trouble) -> Advice:
    failure = trouble.failure
    memories, lookup = experience.remember(failure, state.spec.target.goal, state.id)
    tries = tuple(
        Try(strategy=t.strategy, fix=t.fix, fingerprint=failure.fingerprint, outcome="unchanged")
        for t in trouble.tries
    )
    episode = Episode(first=0, latest=0, failure=failure, tries=tries)
    action = Action(id=trouble.action, run=failure.command)
    as_planned = state.model_copy(update={"plan": Plan(actions=(action,))})
    found = options(as_planned, step_for("action", action.id), episode, memories, failure.error)
    # The agent runs its own commands, so the grant does not decide what comes first.
    proven = [c for c in (*found.automatic, *found.offers) if c.origin != "hint"]
    hints = [c for c in found.offers if c.origin == "hint"]
    ranked = [*sorted(proven, key=lambda c: -c.promise), *hints][:_MOST]
    spent = episode.attempts >= state.budget.attempts
    ranked = [] if spent else [*ranked, Candidate(strategy="replan")]
    return Advice(
        task=state.id,
        failure=trouble.number,
        failure_class=failure.failure_class,
        strategies=tuple(map(_option, (*ranked, Candidate(strategy="human-interrupt")))),
        lookup=lookup,
    )


def _option(candidate: Candidate) -> Option:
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
        why=track_record(candidate) or plain.get(candidate.strategy, "said to work; not verified"),
    )
