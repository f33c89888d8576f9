"""Decide: adopt a plan; and after a failure, choose how to recover or find that nothing is left."""

from toedac.domain import commands as cmd
from toedac.domain.authority import would_repeat
from toedac.domain.failures import Candidate, Lookup
from toedac.domain.phases import PLAN_STEP, kind_of, name_of
from toedac.domain.planning import reasoner_plans, worker
from toedac.domain.progress import Episode
from toedac.domain.requests import DeadEnd
from toedac.domain.state import TaskState
from toedac.engine.actions.child import cancel_child
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import reason_in_phase
from toedac.engine.reasoning.reasoner import PlanProposal
from toedac.engine.recovery.advice import reasoners_fix
from toedac.engine.recovery.candidates import POLICY, STALL, Options, is_unmet, weigh_options
from toedac.engine.recovery.escalation import escalate, impasse
from toedac.engine.recovery.exploration import pick
from toedac.engine.session.context import Context

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 30.0
_OTHERS_KEPT = 8
_MOST_SLEEPS = 20


def plan(context: Context) -> None:
    def adopt(proposal: PlanProposal) -> None:
        context.issue(cmd.AdoptPlan(proposal.actions, proposal.criteria))

    before = context.state
    if reasoner_plans(before):
        reason_in_phase(context, PLAN_STEP, brief(context, "plan", before.replanned), adopt)
    else:
        context.issue(cmd.AdoptPlan())
    for step in before.steps if before.children else ():
        was, now = before.progress(step), context.state.progress(step)
        if was.child and was.status != now.status:  # The new plan has no use for that child.
            cancel_child(context, name_of(step))


def decide(context: Context, step: str) -> None:
    state = context.state
    episode, repeats = state.episodes[step], would_repeat(state, step)
    found, lookup = weigh_options(context, step, episode)
    may_go_on = episode.attempts < state.budget.attempts and not repeats
    if _can_sleep(state, step) and not repeats:
        retry = Candidate(strategy="agent-simple-retry", probability=1.0)
        context.issue(cmd.Choose(step, POLICY, lookup, retry, until=episode.failure.retry_at))
        return
    if may_go_on and not found.automatic and _repairable(context, step):
        found = reasoners_fix(context, step, found)
    if may_go_on and found.automatic:
        _choose(context, step, found.automatic, found.offers, lookup)
    elif may_go_on and found.proposed and state.spec.recovery.escalate == "ask":
        escalate(context, step, "approval", found, lookup)
    elif not repeats and _can_replan(context, step):
        _choose(
            context, step, [Candidate(strategy="replan")], found.automatic + found.offers, lookup
        )
    elif _dispensable(state, step):
        context.issue(cmd.GiveUp(step, impasse(state, step, found, lookup)))
    else:
        escalate(context, step, _dead_end(state, step, found), found, lookup)


def _choose(
    context: Context, step: str, ranked: list[Candidate], barred: list[Candidate], lookup: Lookup
) -> None:
    chosen, rest = pick(context, step, ranked)
    others = tuple(c for n, c in enumerate(rest + barred) if c.probability or n < _OTHERS_KEPT)
    delay = _delay(chosen, context.state.episodes[step])
    context.issue(cmd.Choose(step, POLICY, lookup, chosen, others, delay))


def _can_sleep(state: TaskState, step: str) -> bool:
    episode = state.episodes[step]
    named = episode.failure.retry_at is not None and not is_unmet(state, step)
    return named and sum(tried.slept for tried in episode.tries) < _MOST_SLEEPS


def _repairable(context: Context, step: str) -> bool:
    """Missing evidence calls for a plan rather than a fix, and a reasoner cannot repair itself."""
    state = context.state
    own = kind_of(step) == "phase" or state.episodes[step].failure.command.startswith("judge")
    return context.can_reason("fix") and not (
        own or is_unmet(state, step) or _dispensable(state, step)
    )


def _can_replan(context: Context, step: str) -> bool:
    state = context.state
    wanted = kind_of(step) == "action" or (is_unmet(state, step) and worker(state) is None)
    return wanted and context.can_reason("plan") and state.replans < state.budget.replans


def _dispensable(state: TaskState, step: str) -> bool:
    optional = kind_of(step) == "probe" and not state.probes[name_of(step)].required
    return optional or (is_unmet(state, step) and worker(state) is None)


def _delay(chosen: Candidate, episode: Episode) -> float:
    if chosen.strategy != "agent-simple-retry":
        return 0.0
    retries = sum(tried.strategy == "agent-simple-retry" for tried in episode.tries)
    slower = 4 if episode.failure.failure_class == "rate-limit" else 1
    return min(_FIRST_DELAY * slower * 2.0 ** min(retries, 16), _LONGEST_DELAY)


def _dead_end(state: TaskState, step: str, found: Options) -> DeadEnd:
    episode = state.episodes[step]
    spent = episode.attempts >= state.budget.attempts and not would_repeat(state, step)
    hopeful = found.automatic or (episode.failure.transient and not is_unmet(state, step))
    if spent and (hopeful or (state.spec.reasoner and not is_unmet(state, step))):
        return "budget_exhausted"
    if kind_of(step) == "probe":
        return "infeasible"
    return "stalled" if episode.repeats >= STALL else "no_recovery"
