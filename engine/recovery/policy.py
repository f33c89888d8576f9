"""What to do about a failure, given the candidates. It runs nothing and stores nothing."""

from collections.abc import Callable, Collection
from datetime import datetime
from random import Random

from toedac.domain import commands as cmd
from toedac.domain.authority import would_repeat
from toedac.domain.failures import Candidate
from toedac.domain.phases import kind_of, name_of
from toedac.domain.planning import worker
from toedac.domain.progress import STALL, Episode
from toedac.domain.requests import DeadEnd
from toedac.domain.services import left_to_agent
from toedac.domain.state import TaskState
from toedac.engine.reasoning.reasoner import Purpose
from toedac.engine.recovery.candidates import KEPT, POLICY, Candidates, is_unmet, result_of
from toedac.engine.recovery.escalation import escalate, impasse
from toedac.engine.recovery.exploration import pick
from toedac.engine.recovery.waits import wait_for
from toedac.experience.fixes.sources import RETRY

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 30.0


def choose(
    state: TaskState,
    step: str,
    found: Candidates,
    purposes: Collection[Purpose],
    chance: Callable[[], Random],
    now: datetime | None = None,
) -> cmd.Intent:
    """``purposes`` are the reasoner's. ``chance`` is called only to explore."""
    episode, may_try = state.episodes[step], _may_try(state, step)
    proposed = any(candidate.origin == "reasoner" for candidate in found.offers)
    if wait := wait_for(state, step, episode, now):
        retry = RETRY.model_copy(update={"probability": 1.0, "why": wait.why})
        return cmd.Choose(step, POLICY, found.lookup, retry, until=wait.until)
    # Each try of a service that an agent has broken may take all of its `within`.
    automatic = [each for each in found.automatic if each.fix or not left_to_agent(state, step)]
    if may_try and automatic:
        ranked, barred = automatic, found.offers
    elif may_try and proposed and state.spec.recovery.escalate == "ask":
        return escalate(state, step, "approval", found)
    elif "plan" in purposes and _may_replan(state, step):
        ranked, barred = [Candidate(strategy="replan")], found.automatic + found.offers
    elif _dispensable(state, step):
        return cmd.GiveUp(step, impasse(state, step, found))
    else:
        return escalate(state, step, _dead_end(state, step, found), found)
    return choice(state, step, found, ranked, barred, chance)


def choice(
    state: TaskState,
    step: str,
    found: Candidates,
    ranked: list[Candidate],
    barred: list[Candidate],
    chance: Callable[[], Random],
) -> cmd.Choose:
    episode = state.episodes[step]
    chosen, rest = pick(ranked, state.spec.recovery.explore, chance)
    others = tuple(c for n, c in enumerate(rest + barred) if c.probability or n < KEPT)
    return cmd.Choose(step, POLICY, found.lookup, chosen, others, backoff(chosen, episode))


def wants_a_proposal(state: TaskState, step: str, found: Candidates) -> bool:
    """Missing evidence calls for a plan rather than a fix, and a reasoner cannot repair itself."""
    result, waits = result_of(state, step), wait_for(state, step, state.episodes[step])
    own = kind_of(step) == "phase" or (result is not None and result.judged)
    settled = waits or found.automatic or is_unmet(state, step) or _dispensable(state, step)
    return _may_try(state, step) and not (own or settled)


def backoff(chosen: Candidate, episode: Episode) -> float:
    if chosen.strategy != RETRY.strategy:
        return 0.0
    retries = sum(tried.strategy == RETRY.strategy and not tried.slept for tried in episode.tries)
    slower = 4 if episode.failure.failure_class == "rate-limit" else 1
    return min(_FIRST_DELAY * slower * 2.0 ** min(retries, 16), _LONGEST_DELAY)


def _may_try(state: TaskState, step: str) -> bool:
    return state.episodes[step].attempts < state.budget.attempts and not would_repeat(state, step)


def _may_replan(state: TaskState, step: str) -> bool:
    wanted = kind_of(step) == "action" or (is_unmet(state, step) and worker(state) is None)
    return wanted and state.replans < state.budget.replans and not would_repeat(state, step)


def _dispensable(state: TaskState, step: str) -> bool:
    optional = kind_of(step) == "probe" and not state.probes[name_of(step)].required
    return optional or left_to_agent(state, step) or (is_unmet(state, step) and not worker(state))


def _dead_end(state: TaskState, step: str, found: Candidates) -> DeadEnd:
    episode = state.episodes[step]
    spent = episode.attempts >= state.budget.attempts and not would_repeat(state, step)
    hopeful = found.automatic or (episode.failure.transient and not is_unmet(state, step))
    if spent and (hopeful or (state.spec.reasoner and not is_unmet(state, step))):
        return "budget_exhausted"
    if kind_of(step) == "probe":
        return "infeasible"
    return "stalled" if episode.repeats >= STALL else "no_recovery"
