"""Rules between a parent and its children."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.phases import step_for
from toedac.domain.state import TaskState


@rule(cmd.ContinueChild)
def continue_child(state: TaskState, intent: cmd.ContinueChild, at: datetime) -> Events:
    attempt = state.open.get(step_for("action", intent.action))
    require(attempt and attempt.started.child and not attempt.finished, "no child is under way")
    yield ev.ChildContinued(action=intent.action, share=intent.share)


@rule(cmd.ReturnChild, while_stopping=True)
def return_child(state: TaskState, intent: cmd.ReturnChild, at: datetime) -> Events:
    result = intent.result
    progress = state.progress(step_for("action", result.action))
    require(progress.child == result.child, f"{result.child} is not the child of {result.action}")
    yield result


@rule(cmd.AwaitChild)
def await_child(state: TaskState, intent: cmd.AwaitChild, at: datetime) -> Events:
    step = step_for("action", intent.action)
    require(state.progress(step).child_waits, f"no child of {intent.action} waits for an answer")
    yield ev.ChildAwaited(action=intent.action, reason=intent.reason)


@rule(cmd.Allot, roles=("parent",), in_session=False, while_stopping=True)
def allot(state: TaskState, intent: cmd.Allot, at: datetime) -> Events:
    if intent.time > state.budget.time:
        yield ev.Allotted(time=intent.time)
