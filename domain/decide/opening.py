"""Rules for taking a task, and for Target, Observe, Estimate and the plan."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.authority import check_permission
from toedac.domain.decide.endings import drop_open_business
from toedac.domain.decide.queueing import stay_paused
from toedac.domain.decide.recovery import finish_handling, require_turn, settle
from toedac.domain.decide.rules import Events, require, require_detached, rule
from toedac.domain.errors import Refused
from toedac.domain.phases import (
    ESTIMATE_STEP,
    OBSERVE_STEP,
    PLAN_STEP,
    TARGET_STEP,
    kind_of,
    step_for,
)
from toedac.domain.planning import added_criteria, proposed_plan, written_plan
from toedac.domain.queueing import is_for_workers
from toedac.domain.spec import reachable
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.domain.validation import probe_problems, problems

MAX_CHOSEN = 8


@rule(cmd.StartSession, in_session=False, while_stopping=True)
def start_session(state: TaskState, intent: cmd.StartSession, at: datetime) -> Events:
    require(intent.after == state.epoch, f"another runner has just taken task {state.id}")
    require(not intent.by_worker or is_for_workers(state), f"task {state.id} is {state.status}")
    if state.epoch and not state.stopping:
        require_detached(state)
    yield ev.SessionStarted(
        epoch=state.epoch + 1, runner=intent.runner, takeover=state.session is not None
    )
    if intent.by_worker and state.held:  # The runner that was asked to pause has died.
        yield ev.PauseRequested()


@rule(cmd.Amend, roles=("owner",), in_session=False)
def amend(state: TaskState, intent: cmd.Amend, at: datetime) -> Events:
    require_detached(state)
    require(state.session is None, f"task {state.id} is running; pause it first")
    require(state.parent is None, f"task {state.id} is a child; amend its root")
    for problem in problems(intent.spec):
        raise Refused(str(problem))
    yield from drop_open_business(state)
    library = reachable(intent.spec, intent.library)
    yield ev.Amended(
        spec=intent.spec, library=library, source=intent.source, heritage=intent.heritage
    )
    yield from stay_paused(state)


@rule(cmd.RecordCall, while_stopping=True)
def record_call(state: TaskState, intent: cmd.RecordCall, at: datetime) -> Events:
    yield intent.call


@rule(cmd.FailPhase)
def fail_phase(state: TaskState, intent: cmd.FailPhase, at: datetime) -> Events:
    require(kind_of(intent.step) in ("phase", "metric"), f"{intent.step} is no phase")
    require_turn(state, intent.step)
    yield from settle(state, intent.step, intent.failure, at)


@rule(cmd.ProposeTarget)
def propose_target(state: TaskState, intent: cmd.ProposeTarget, at: datetime) -> Events:
    require_turn(state, TARGET_STEP)
    require(not state.spec.target.criteria, "only the owner can change a target")
    require(0 < len(intent.criteria) <= MAX_CHOSEN, f"propose from 1 to {MAX_CHOSEN} criteria")
    target = state.spec.target.model_copy(update={"goal": intent.goal, "criteria": intent.criteria})
    for problem in problems(state.spec.model_copy(update={"target": target})):
        raise Refused(str(problem))
    for criterion in intent.criteria:
        forbidden = check_permission(state, criterion) == "deny"
        require(not forbidden, f"{criterion.id}: the owner forbids that command or path")
    yield ev.TargetProposed(target=target)
    yield from settle(state, TARGET_STEP, None, at)


@rule(cmd.FixTarget)
def fix_target(state: TaskState, intent: cmd.FixTarget, at: datetime) -> Events:
    require(state.stage == "target", "the target is fixed already")
    require(state.spec.target.criteria, "a target with no criterion cannot start")
    require_turn(state, TARGET_STEP)
    yield ev.TargetFixed(
        target_version=state.target_version + 1,
        criteria=tuple(criterion.id for criterion in state.spec.target.criteria),
        workspace=intent.workspace,
        references=intent.references,
        protect=state.spec.target.protect,
        checkers=intent.checkers,
        watched=intent.watched,
        scripts=intent.scripts,
        essences=intent.essences,
        originals=intent.originals,
        commit=intent.commit,
        branch=intent.branch,
        omissions=intent.omissions,
    )
    yield from settle(state, TARGET_STEP, None, at)


@rule(cmd.ChooseProbes)
def choose_probes(state: TaskState, intent: cmd.ChooseProbes, at: datetime) -> Events:
    require(state.stage == "observe" and state.chosen_probes is None, "probes are chosen once")
    require_turn(state, OBSERVE_STEP)
    for problem in probe_problems(intent.probes):
        raise Refused(str(problem))
    # A reasoner's probe is only ever a look: it cannot hold the task up, or bring fixes.
    new = [p for p in intent.probes[:MAX_CHOSEN] if p.id not in state.probes]
    new = [probe.model_copy(update={"required": False, "fixes": ()}) for probe in new]
    allowed = tuple(probe for probe in new if check_permission(state, probe) == "allow")
    refused = tuple(shorten(p.run or p.http or p.id) for p in new if p not in allowed)
    yield ev.ProbesChosen(probes=allowed, refused=refused)
    yield from settle(state, OBSERVE_STEP, None, at)


@rule(cmd.RecordProbe)
def record_probe(state: TaskState, intent: cmd.RecordProbe, at: datetime) -> Events:
    require(state.stage == "observe", "probes run in Observe, after the target is fixed")
    require(intent.probe in state.probes, f"there is no probe {intent.probe}")
    step = step_for("probe", intent.probe)
    require_turn(state, step)
    failed = intent.result.verdict != "met" and state.probes[intent.probe].matters
    require(failed == (intent.failure is not None), "the failure does not fit the probe's result")
    yield ev.Probed(probe=intent.probe, result=intent.result)
    yield from settle(state, step, intent.failure, at)


@rule(cmd.FinishObserving)
def finish_observing(state: TaskState, intent: cmd.FinishObserving, at: datetime) -> Events:
    require(state.stage == "observe", "Observe follows Target")
    for probe in state.probes:
        require(state.progress(step_for("probe", probe)).done, f"probe {probe} is unsettled")
    yield ev.Observed(probes=len(state.probes))


@rule(cmd.RecordEstimate)
def record_estimate(state: TaskState, intent: cmd.RecordEstimate, at: datetime) -> Events:
    require(state.stage == "estimate", "Estimate follows Observe")
    require_turn(state, ESTIMATE_STEP)
    # One more look is allowed, so that a reasoner cannot observe for ever.
    looked_again = state.estimate is not None and state.estimate.verdict == "observe"
    verdict = "go" if intent.verdict == "observe" and looked_again else intent.verdict
    yield ev.Estimated(
        verdict=verdict, question=intent.question, risks=intent.risks, forecast=intent.forecast
    )
    yield from settle(state, ESTIMATE_STEP, None, at)


@rule(cmd.AdoptPlan)
def adopt_plan(state: TaskState, intent: cmd.AdoptPlan, at: datetime) -> Events:
    require(state.stage == "plan", "the plan follows Estimate")
    require(not state.progress(ESTIMATE_STEP).request, "Estimate waits for an answer")
    require_turn(state, PLAN_STEP)
    proposed = intent.proposal is not None
    plan = written_plan(state) if intent.proposal is None else proposed_plan(state, intent.proposal)
    criteria, remarks = added_criteria(state, intent.criteria)
    for step in state.steps if proposed else ():
        if kind_of(step) == "action" and (request := state.progress(step).request):
            yield ev.RequestWithdrawn(request=request)
        if kind_of(step) == "action" and step != state.replanned:
            yield from finish_handling(state, step, "abandoned", at)
    actions = plan.actions if plan else state.spec.plan
    finished = sum(state.progress(step_for("action", a.id)).status == "succeeded" for a in actions)
    yield ev.Planned(
        plan_version=state.plan_version + 1,
        source="agent" if state.spec.outside else "reasoner" if proposed else "file",
        actions=max(
            len(actions) - finished + (len(plan.changed) - len(plan.idle) if plan else 0), 0
        ),
        plan=plan,
        criteria=tuple(criteria),
        remarks=tuple(remarks),
    )
    yield from settle(state, PLAN_STEP, None, at)
