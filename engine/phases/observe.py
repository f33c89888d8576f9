"""Observe: run probes and record what they show, without judging it."""

from toedac.domain.commands import ChooseProbes, FinishObserving, RecordProbe
from toedac.domain.fixing import stand_in
from toedac.domain.phases import OBSERVE_STEP, step_for
from toedac.domain.planning import reasoner_plans
from toedac.engine.phases.check import survey
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import purposes, reason_in_phase
from toedac.engine.reasoning.reasoner import ProbesProposal
from toedac.engine.recovery.failures import failed_check
from toedac.engine.session.context import Context
from toedac.execution.checks import evaluate, subject


def steps_to_observe(context: Context) -> list[str]:
    """What Observe has left to do. If nothing, it takes the baseline or finishes."""
    state = context.state
    probes = (step_for("probe", name) for name in state.probes)
    if unsettled := [step for step in probes if not state.progress(step).done]:
        return unsettled
    thinks = reasoner_plans(state)
    if state.survey is None and (thinks or state.spec.has_agent):
        survey(context)
    elif thinks and state.chosen_probes is None and "observe" in purposes(context):
        return [OBSERVE_STEP]
    else:
        context.issue(FinishObserving())
    return []


def choose_probes(context: Context) -> None:
    def adopt(proposal: ProbesProposal) -> None:
        context.issue(ChooseProbes(proposal.probes))

    told = brief(context, "observe", context.state.replanned)
    reason_in_phase(context, OBSERVE_STEP, told, adopt)


def probe(context: Context, step: str, name: str) -> None:
    written = context.state.probes[name]
    instead = stand_in(context.state, step)
    check = written.model_copy(update={"run": instead}) if instead else written
    finding = evaluate(check, context.machine.shell_for_checks())
    failed = finding.verdict != "met" and written.matters
    failure = failed_check(context, "observe-fail", finding, subject(check)) if failed else None
    context.issue(RecordProbe(name, finding.result(), failure))
