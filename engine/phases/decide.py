"""Decide: after a failure, choose how to recover, or find that nothing is left to try."""

from toedac.domain.commands import Choose, GiveUp
from toedac.domain.failures import Candidate
from toedac.domain.phases import kind_of, name_of
from toedac.domain.requests import DeadEnd
from toedac.domain.state import Episode, TaskState
from toedac.domain.text import readable
from toedac.engine.context import Context
from toedac.engine.recovery.candidates import POLICY, Options, options
from toedac.engine.recovery.escalation import escalate

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 30.0
_STALL = 3
_OTHERS_KEPT = 8


def decide(context: Context, step: str) -> None:
    context.journal.commit()
    state = context.state
    episode = state.episodes[step]
    memories, lookup = context.experience.remember(
        episode.failure, state.spec.target.goal, state.id
    )
    found = options(state, step, memories, _whole_error(context, episode), _retryable(state, step))
    may_go_on = episode.attempts < state.budget.attempts and not state.needs_word(step)
    if found.automatic and may_go_on:
        best, *others = found.automatic
        chosen = best.model_copy(update={"probability": 1.0})
        rest = (*others, *found.offers)[:_OTHERS_KEPT]
        context.issue(Choose(step, POLICY, lookup, chosen, rest, _delay(best, episode)))
    elif _dispensable(state, step):
        context.issue(GiveUp(step))
    else:
        escalate(context, step, _dead_end(state, step, found), found, lookup)


def _whole_error(context: Context, episode: Episode) -> str:
    """`when.contains` may be about a part of the output that the event left out."""
    evidence = episode.failure.evidence[:2]
    return "\n".join(
        [episode.failure.error, *(readable(context.journal.blob(k)) for k in evidence)]
    )


def _unmet(state: TaskState, step: str) -> bool:
    """Whether this is a criterion whose checker ran, and said no."""
    result = state.last_check.results.get(name_of(step)) if state.last_check else None
    return kind_of(step) == "criterion" and result is not None and result.verdict == "unmet"


def _retryable(state: TaskState, step: str) -> bool:
    # Asking an unmet criterion again is polling, which is what `within` declares.
    return state.episodes[step].failure.transient and not _unmet(state, step)


def _dispensable(state: TaskState, step: str) -> bool:
    optional = kind_of(step) == "probe" and not state.spec.probes[name_of(step)].required
    return optional or _unmet(state, step)


def _delay(chosen: Candidate, episode: Episode) -> float:
    if chosen.strategy != "agent-simple-retry":
        return 0.0
    retries = sum(tried.strategy == "agent-simple-retry" for tried in episode.tries)
    slower = 4 if episode.failure.failure_class == "rate-limit" else 1
    return min(_FIRST_DELAY * slower * 2.0 ** min(retries, 16), _LONGEST_DELAY)


def _dead_end(state: TaskState, step: str, found: Options) -> DeadEnd:
    episode = state.episodes[step]
    spent = episode.attempts >= state.budget.attempts
    if spent and (found.automatic or episode.failure.transient) and not state.needs_word(step):
        return "budget_exhausted"
    if kind_of(step) == "probe":
        return "infeasible"
    return "stalled" if episode.repeats >= _STALL else "no_recovery"
