"""Rules for undo commands: while a task stops, and for those that are left after its end."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Refused
from toedac.domain.phases import step_for
from toedac.domain.state import TaskState
from toedac.domain.winding_up import would_repeat_undo


@rule(cmd.StartUndo, while_stopping=True)
def start_undo(state: TaskState, intent: cmd.StartUndo, at: datetime) -> Events:
    _require_due(state, intent.action)
    repeats = would_repeat_undo(state, intent.action)
    require(not repeats, f"the undo of {intent.action} has been started, and runs only once")
    yield _started(state, intent)


@rule(cmd.FinishUndo, while_stopping=True)
def finish_undo(state: TaskState, intent: cmd.FinishUndo, at: datetime) -> Events:
    step = step_for("action", intent.action)
    progress = state.progress(step)
    if intent.left and step not in state.effects:
        _require_due(state, intent.action)
        unknown = would_repeat_undo(state, intent.action)
        require(unknown == (intent.left == "unknown"), f"that undo is not {intent.left}")
    else:
        running = step in state.effects and (progress.status != "running" or progress.child)
        require(state.stopping and running, f"no undo is running for {intent.action}")
    yield _finished(intent)


@rule(cmd.StartLateUndo, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def start_late_undo(state: TaskState, intent: cmd.StartLateUndo, at: datetime) -> Events:
    undo = state.progress(step_for("action", intent.action)).undo
    if not state.final or undo is None or undo.exit_code == 0:
        raise Refused(f"no undo of {intent.action} is left to run")
    require(undo.version == intent.after, f"the undo of {intent.action} has just been run")
    require(undo.left == "owed" or intent.again, f"the undo of {intent.action} was started before")
    yield _started(state, intent)


@rule(cmd.FinishLateUndo, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def finish_late_undo(state: TaskState, intent: cmd.FinishLateUndo, at: datetime) -> Events:
    running = state.final and step_for("action", intent.action) in state.effects
    require(running, f"no undo is running for {intent.action}")
    yield _finished(intent)


def _require_due(state: TaskState, action: str) -> None:
    progress = state.progress(step_for("action", action))
    require(state.stopping and not state.effects, "undo runs when a task has stopped working")
    require(progress.first_start and not progress.undone, f"{action} has nothing to undo")


def _started(state: TaskState, intent: cmd.StartUndo) -> ev.UndoStarted:
    command = state.action(intent.action).undo
    if command is None:
        raise Refused(f"{intent.action} has no undo command")
    return ev.UndoStarted(action=intent.action, command=command, process=intent.process)


def _finished(intent: cmd.FinishUndo) -> ev.UndoFinished:
    return ev.UndoFinished(
        action=intent.action,
        exit_code=intent.exit_code,
        log=intent.log,
        left=intent.left,
        cause=intent.cause,
    )
