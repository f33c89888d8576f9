"""Rules for taking a task, and for Target, Observe, Estimate and the plan."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.recovery import require_turn, settle
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.phases import TARGET_STEP, step_for
from toedac.domain.state import TaskState


@rule(cmd.StartSession, in_session=False, while_stopping=True)
def start_session(state: TaskState, intent: cmd.StartSession, at: datetime) -> Events:
    require(intent.after == state.epoch, f"another runner has just taken task {state.id}")
    yield ev.SessionStarted(
        epoch=state.epoch + 1, runner=intent.runner, takeover=state.session is not None
    )


@rule(cmd.FixTarget)
def fix_target(state: TaskState, intent: cmd.FixTarget, at: datetime) -> Events:
    require_turn(state, TARGET_STEP)
    yield ev.TargetFixed(
        target_version=state.target_version + 1,
        criteria=tuple(criterion.id for criterion in state.spec.target.criteria),
        workspace=intent.workspace,
        references=intent.references,
    )
    yield from settle(state, TARGET_STEP, None, at)


@rule(cmd.FailTarget)
def fail_target(state: TaskState, intent: cmd.FailTarget, at: datetime) -> Events:
    require_turn(state, TARGET_STEP)
    yield from settle(state, TARGET_STEP, intent.failure, at)


@rule(cmd.RecordProbe)
def record_probe(state: TaskState, intent: cmd.RecordProbe, at: datetime) -> Events:
    require(state.target_version, "the target is not fixed yet")
    require(intent.probe in state.spec.probes, f"there is no probe {intent.probe}")
    step = step_for("probe", intent.probe)
    require_turn(state, step)
    failed = intent.result.verdict != "met" and state.spec.probes[intent.probe].matters
    require(failed == (intent.failure is not None), "the failure does not fit the probe's result")
    yield ev.Probed(probe=intent.probe, result=intent.result)
    yield from settle(state, step, intent.failure, at)


@rule(cmd.FinishObserving)
def finish_observing(state: TaskState, intent: cmd.FinishObserving, at: datetime) -> Events:
    require(state.target_version, "the target is not fixed yet")
    require(not state.observed, "Observe has finished already")
    for probe in state.spec.probes:
        require(state.progress(step_for("probe", probe)).done, f"probe {probe} is unsettled")
    yield ev.Observed(probes=len(state.spec.observe))


@rule(cmd.RecordEstimate)
def record_estimate(state: TaskState, intent: cmd.RecordEstimate, at: datetime) -> Events:
    require(state.observed and not state.estimated, "Estimate follows Observe, once")
    yield ev.Estimated(verdict="go", risks=intent.risks, forecast=intent.forecast)


@rule(cmd.AdoptPlan)
def adopt_plan(state: TaskState, intent: cmd.AdoptPlan, at: datetime) -> Events:
    require(state.estimated and not state.plan_version, "the plan follows Estimate, once")
    yield ev.Planned(plan_version=1, source="file", actions=len(state.spec.plan))
