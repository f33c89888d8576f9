"""Rules for Act and Check."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.authority import needs_approval, would_repeat
from toedac.domain.completion import outdated_acceptances
from toedac.domain.cures import cured
from toedac.domain.decide.recovery import finish_handling, require_turn, settle
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.decide.teaching import bystanders
from toedac.domain.errors import Refused
from toedac.domain.family import child_id, spent_limit
from toedac.domain.fixing import stand_in
from toedac.domain.phases import RESULT_STEP, kind_of, step_for
from toedac.domain.progress import Attempt
from toedac.domain.services import started_services
from toedac.domain.state import TaskState
from toedac.domain.work import AttemptKey


@rule(cmd.StartAttempt)
def start_attempt(state: TaskState, intent: cmd.StartAttempt, at: datetime) -> Events:
    name, step = intent.key.action, intent.key.step
    require(state.stage == "work" and name in state.graph.actions, f"{name} is not planned")
    action = state.action(name)
    require_turn(state, step)
    require(state.progress(step).status != "running", f"{name} is running already")
    require(intent.key == state.next_key(action), f"that is not the next attempt of {name}")
    require(not would_repeat(state, step), f"{name} runs once; only a person can allow it again")
    require(not needs_approval(state, step), f"{name} needs an approval")
    require(intent.key.round <= state.budget.rounds, "the budget of rounds is spent")
    require(not (intent.prompt and spent_limit(state, "tokens", "usd")), "the budget is spent")
    if intent.child and not state.progress(step).child_waits:
        require(intent.child == child_id(state.id, intent.key), "that is not this attempt's child")
        require(not spent_limit(state, "depth", "children"), "the budget allows no further child")
    allowed = step in state.answered or state.progress(step).child_waits
    require(not state.rejection or allowed, "a person rejected this task's work")
    restart = action.service and state.progress(step).first_start  # For the last check.
    require(state.seconds < state.budget.time or restart, "the time budget is spent")
    for need in state.graph.needs[name]:
        require(state.progress(step_for("action", need)).done, f"{name} needs {need} first")
    instead = stand_in(state, step)
    lineup = action.agent.lineup if action.agent else ()
    require(not intent.fallback or intent.fallback < len(lineup), f"{name} has no such fallback")
    spare = f"agent {lineup[intent.fallback]}, the fallback" if intent.fallback else None
    yield ev.AttemptStarted(
        key=intent.key,
        command=instead or spare or action.command,
        instead=instead is not None,
        process=intent.process,
        provable=intent.provable and action.provable,
        prompt=intent.prompt,
        child=intent.child,
        share=intent.share,
        files=intent.files,
        fallback=intent.fallback,
    )


@rule(cmd.FinishAttempt, while_stopping=True)
def finish_attempt(state: TaskState, intent: cmd.FinishAttempt, at: datetime) -> Events:
    step = intent.key.step
    attempt = _open(state, intent.key)
    require(attempt.finished is None, "that attempt has finished already")
    require(step in state.effects or attempt.started.child, "that attempt was given up for lost")
    require(not (attempt.started.child and step in state.reserved), "its child has not returned")
    require(intent.failure or not intent.exit_code, "an exit code other than 0 is a failure")
    yield ev.AttemptFinished(
        key=intent.key,
        ok=intent.failure is None,
        exit_code=intent.exit_code,
        seconds=intent.seconds,
        log=intent.log,
        outputs=intent.outputs,
        usage=intent.turn.usage,
        conversation=intent.turn.conversation,
        said=intent.turn.said,
        up=intent.up,
    )
    if intent.failure:
        yield from settle(state, step, intent.failure, at)


@rule(cmd.CheckAction, while_stopping=True)
def check_action(state: TaskState, intent: cmd.CheckAction, at: datetime) -> Events:
    step, attempt = intent.key.step, _open(state, intent.key)
    expected = state.action(intent.key.action).expect
    require(len(intent.results) == len(expected), "every expect needs a result")
    passed = intent.failure is None
    require(not passed or all(r.proven for r in intent.results), "an expect is not met")
    if attempt.finished is None:
        progress = state.progress(step)
        require(progress.status == "unknown" and not progress.request, "that attempt has no result")
        require(attempt.started.provable and passed, "these checks cannot vouch for a lost attempt")
    yield ev.ActionChecked(
        key=intent.key,
        passed=passed,
        results=intent.results,
        artifacts=intent.artifacts,
        omissions=intent.omissions,
        after_crash=attempt.finished is None,
    )
    yield from settle(state, step, intent.failure, at)


@rule(cmd.PassTurn)
def pass_turn(state: TaskState, intent: cmd.PassTurn, at: datetime) -> Events:
    step, action = intent.key.step, state.action(intent.key.action)
    progress = state.progress(step)
    require(progress.turn and progress.turn.key == intent.key, "that is not an agent's last turn")
    broken = progress.status in ("failed", "unknown") and step not in state.effects
    require(broken and not progress.request, "that turn did not end badly, or waits for an answer")
    require(not action.outputs, "that turn gave none of its outputs")
    require(len(intent.results) == len(action.expect), "every expect needs a result")
    require(all(result.proven for result in intent.results), "an expect is not met")
    yield ev.ActionChecked(
        key=intent.key,
        passed=True,
        results=intent.results,
        artifacts=intent.artifacts,
        omissions=intent.omissions,
        broken_turn=True,
    )
    yield from settle(state, step, None, at)


@rule(cmd.LoseEffect, while_stopping=True)
def lose_effect(state: TaskState, intent: cmd.LoseEffect, at: datetime) -> Events:
    require(intent.step in state.effects, f"nothing is in flight for {intent.step}")
    yield ev.EffectLost(
        step=intent.step,
        cause=intent.cause,
        log=intent.log,
        usage=intent.turn.usage,
        conversation=intent.turn.conversation,
    )


@rule(cmd.ReportServiceDown)
def report_service_down(state: TaskState, intent: cmd.ReportServiceDown, at: datetime) -> Events:
    started = any(action.id == intent.action for action in started_services(state))
    require(started, "that is no started service")
    yield ev.ServiceDown(action=intent.action, edited=intent.edited)


@rule(
    cmd.RecordServiceStop, roles=("owner",), in_session=False, while_stopping=True, when_final=True
)
def record_service_stop(state: TaskState, intent: cmd.RecordServiceStop, at: datetime) -> Events:
    yield ev.ServiceStopped(step=intent.step, process=intent.process)


@rule(cmd.CheckTarget)
def check_target(state: TaskState, intent: cmd.CheckTarget, at: datetime) -> Events:
    criteria = [criterion.id for criterion in state.spec.target.criteria]
    require(state.stage == "work", "the target is checked after the plan")
    require(not state.effects and not state.open, "an action or a fix is still unsettled")
    require(intent.target_version == state.target_version, "that is not the current target")
    require(set(intent.results) == set(criteria), "every criterion needs a result, and no other")
    unproven = {name for name in criteria if not intent.results[name].proven}
    deferred = {name for name in criteria if intent.results[name].verdict == "deferred"}
    require(set(intent.failures) == unproven - deferred, "the failures do not fit the results")
    yield ev.TargetChecked(
        target_version=intent.target_version,
        workspace=intent.workspace,
        results={name: intent.results[name] for name in criteria},
        protected_changes=intent.protected_changes,
        doubtful_changes=intent.doubtful_changes,
        no_work=intent.no_work,
    )
    outdated = outdated_acceptances(state, intent.results)
    aside = bystanders(state, intent.failures)
    if (request := state.progress(RESULT_STEP).request) and (unproven or outdated):
        yield ev.RequestWithdrawn(request=request)
    for name in criteria:
        step = step_for("criterion", name)
        request = state.progress(step).request
        accepting = request is not None and state.requests[request].kind == "acceptance"
        if request and (
            name in unproven or step in outdated if accepting else name not in unproven
        ):
            yield ev.RequestWithdrawn(request=request)  # What it asks about is no longer so.
            yield from finish_handling(state, step, "abandoned", at)
        elif name in deferred and not request:
            yield from finish_handling(state, step, "abandoned", at)
        elif not request:
            yield from settle(state, step, intent.failures.get(name), at, counts=step not in aside)
    earned = () if intent.protected_changes else cured(state.ailments, intent.results)
    yield from (cure for cure in intent.cures if cure.step in earned)
    if state.replanned and kind_of(state.replanned) == "action":
        yield from finish_handling(state, state.replanned, "recovered", at)


@rule(cmd.Survey)
def survey(state: TaskState, intent: cmd.Survey, at: datetime) -> Events:
    require(state.stage != "target", "the target is not fixed yet")
    yield ev.Surveyed(
        baseline=state.stage == "observe", results=intent.results, failures=intent.failures
    )


def _open(state: TaskState, key: AttemptKey) -> Attempt:
    attempt = state.open.get(key.step)
    if attempt is None or attempt.started.key != key:
        raise Refused(f"attempt {key.number} of {key.action} is not open")
    return attempt
