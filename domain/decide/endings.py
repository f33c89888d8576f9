"""Rules for every way in which a session or a task ends."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.completion import missing_evidence, obstacle
from toedac.domain.decide.queueing import paused
from toedac.domain.decide.recovery import finish_handling
from toedac.domain.decide.rules import Events, require, require_detached, rule
from toedac.domain.errors import Refused
from toedac.domain.queueing import is_for_workers
from toedac.domain.state import TaskState
from toedac.domain.winding_up import to_wind_up


@rule(cmd.Complete)
def complete(state: TaskState, intent: cmd.Complete, at: datetime) -> Events:
    if why := obstacle(state):
        raise Refused(f"task {state.id} is not complete: {why}")
    yield from drop_open_business(state)
    yield ev.Ended(
        status="completed",
        reason="criteria_met",
        seconds=state.seconds_at(at),
        spent=state.spent,
        files=intent.files,
    )


@rule(cmd.LeaveUnproven)
def leave_unproven(state: TaskState, intent: cmd.LeaveUnproven, at: datetime) -> Events:
    check, missing = state.last_check, missing_evidence(state)
    if check is None or not (missing or check.protected_changes):
        raise Refused("no target check has found evidence missing")
    plateau = any(rounds.verdict == "plateau" for rounds in state.rounds.values())
    unproven = "plateau" if plateau else "criteria_unmet"
    yield from drop_open_business(state)
    yield ev.Suspended(
        status="insufficient_evidence",
        reason="protected_file_changed" if check.protected_changes else unproven,
        missing=tuple(missing),
        seconds=state.seconds_at(at),
        spent=state.spent,
        files=intent.files,
    )


@rule(cmd.Wait)
def wait(state: TaskState, intent: cmd.Wait, at: datetime) -> Events:
    awaited = [state.progress(step).awaiting or "" for step in state.awaited()]
    require(state.requests or awaited, "there is no request to wait for")
    require(set(intent.requests) == set(state.requests), "a request has just been answered")
    require(not state.effects, "an action or a fix is still running")
    requests = list(state.requests.values())
    whole_task = [request for request in requests if request.step is None]
    reason = (whole_task or requests)[0].reason if requests else awaited[0]
    yield ev.Suspended(
        status="needs_input",
        reason=reason,
        seconds=state.seconds_at(at),
        spent=state.spent,
        files=intent.files,
    )


@rule(cmd.Pause, while_stopping=True)
def pause(state: TaskState, intent: cmd.Pause, at: datetime) -> Events:
    require(not state.effects, "an action or a fix is still running")
    if state.held and intent.status != "paused":
        intent = cmd.Pause(files=intent.files)
    yield ev.Suspended(
        status=intent.status,
        reason=intent.reason,
        until=intent.until,
        seconds=state.seconds_at(at),
        spent=state.spent,
        files=intent.files,
    )


@rule(cmd.RequestPause, roles=("owner",), in_session=False, while_stopping=True)
def request_pause(state: TaskState, intent: cmd.RequestPause, at: datetime) -> Events:
    require_detached(state)
    if (state.session and not state.pause_requested) or (
        state.spec.outside and not state.trace.held
    ):
        yield ev.PauseRequested()
    elif not state.session and is_for_workers(state):
        yield paused(state)


@rule(cmd.Sleep)
def sleep(state: TaskState, intent: cmd.Sleep, at: datetime) -> Events:
    require(not state.effects and state.status == "running", "the task is still at work")
    yield ev.Slept(until=intent.until)


@rule(cmd.Wake, while_stopping=True)
def wake(state: TaskState, intent: cmd.Wake, at: datetime) -> Events:
    if state.status == "sleeping":
        yield ev.Woke()


@rule(cmd.CorrectClock, while_stopping=True)
def correct_clock(state: TaskState, intent: cmd.CorrectClock, at: datetime) -> Events:
    by = round(state.seconds_at(at) - intent.seconds, 3)
    yield ev.ClockJumped(by=by, seconds=intent.seconds)


@rule(cmd.Cancel, roles=("owner", "parent"), in_session=False, while_stopping=True)
def cancel(state: TaskState, intent: cmd.Cancel, at: datetime) -> Events:
    if state.stopping is None:
        yield from drop_open_business(state)
        yield ev.Stopping(status="cancelled", reason="cancelled", detail="the owner cancelled it")


@rule(cmd.Fail)
def fail(state: TaskState, intent: cmd.Fail, at: datetime) -> Events:
    yield from drop_open_business(state)
    yield ev.Stopping(
        status="failed", reason=intent.reason, detail=intent.detail, impasse=intent.impasse
    )


@rule(cmd.FinishStopping, while_stopping=True)
def finish_stopping(state: TaskState, intent: cmd.FinishStopping, at: datetime) -> Events:
    if state.stopping is None:
        raise Refused(f"task {state.id} is not stopping")
    require(not state.effects, "an action or a fix is still running")
    require(not any(action.undo for action in to_wind_up(state)), "an undo has yet to run")
    yield ev.Ended(
        status=state.stopping.status,
        reason=state.stopping.reason,
        seconds=state.seconds_at(at),
        spent=state.spent,
        files=intent.files,
    )


def drop_open_business(state: TaskState) -> Events:
    for request in state.requests:
        yield ev.RequestWithdrawn(request=request)
    for step in state.episodes:
        yield from finish_handling(state, step, "abandoned")
