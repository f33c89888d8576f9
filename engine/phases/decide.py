"""Decide: adopt a plan; and after a failure, choose how to recover or find that nothing is left."""

from datetime import UTC, datetime
from functools import partial
from random import Random

from toedac.domain import commands as cmd
from toedac.domain.phases import PLAN_STEP, name_of
from toedac.domain.planning import reasoner_plans
from toedac.engine.actions.child import cancel_child
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import purposes, reason_in_phase
from toedac.engine.reasoning.reasoner import PlanProposal
from toedac.engine.reasoning.repair import reasoners_fix
from toedac.engine.recovery.candidates import candidates, gather, sync_permissions
from toedac.engine.recovery.policy import choose, wants_a_proposal
from toedac.engine.session.context import Context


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
    episode, able = context.state.episodes[step], purposes(context)
    found = gather(context, step, episode)
    if "fix" in able and wants_a_proposal(context.state, step, found):
        proposal = reasoners_fix(context, step)
        sync_permissions(context)  # That may have taken minutes.
        found = candidates(context.state, step, episode, found.situation, found.lookup, proposal)
    chance = partial(_chance, context, step)
    context.issue(choose(context.state, step, found, able, chance, datetime.now(UTC)))


def _chance(context: Context, step: str) -> Random:
    seed, state = context.runtime.seed, context.state
    if seed is None:
        return Random()
    # Task ids differ from run to run. With nothing in their place, every task under one seed
    # would draw alike, and the recorded probabilities would be false.
    earlier = context.runtime.log.tasks_before(state.id)
    return Random(f"{seed}:{earlier}:{step}:{state.handlings}".encode(errors="replace"))
