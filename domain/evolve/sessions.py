"""How sessions and tasks begin to run, rest and end."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.evolve.changes import Changes, effect_over, on, with_step
from toedac.domain.phases import step_for
from toedac.domain.progress import Session, UndoResult
from toedac.domain.record import Record
from toedac.domain.state import TaskState


@on(ev.SessionStarted)
def _(state: TaskState, record: Record[ev.SessionStarted]) -> Changes:
    event = record.data
    session = Session(epoch=event.epoch, runner=event.runner)
    return {
        "epoch": event.epoch,
        "session": session,
        "seconds": state.seconds,
        "pause_requested": False,
        "held": False,
        "wakes": None,
        "answered_by_reasoner": state.answered_by_reasoner and state.status == "sleeping",
    }


@on(ev.Submitted)
def _(state: TaskState, record: Record[ev.Submitted]) -> Changes:
    return {"queue": record.data.queue, "held": False, "pause_requested": False}


@on(ev.PauseRequested)
def _(state: TaskState, record: Record[ev.PauseRequested]) -> Changes:
    return {
        "pause_requested": True,
        "held": True,
        "trace": state.trace.model_copy(update={"held": state.spec.outside}),
    }


@on(ev.Slept)
def _(state: TaskState, record: Record[ev.Slept]) -> Changes:
    return {}


@on(ev.Woke)
def _(state: TaskState, record: Record[ev.Woke]) -> Changes:
    return {}


@on(ev.ClockJumped)
def _(state: TaskState, record: Record[ev.ClockJumped]) -> Changes:
    return {"seconds": record.data.seconds}


@on(ev.Stopping)
def _(state: TaskState, record: Record[ev.Stopping]) -> Changes:
    return {"stopping": record.data, "answered": (), "held": False, "wakes": None}


@on(ev.UndoStarted)
def _(state: TaskState, record: Record[ev.UndoStarted]) -> Changes:
    step = step_for("action", record.data.action)
    # One that is run after the task's end has no runner to settle it, should it be cut off.
    late = UndoResult(version=record.version, exit_code=None, left="unknown")
    changes = with_step(state, step, undo_started=True, undo=late if state.final else None)
    return changes | {"effects": {**state.effects, step: record.data.process}, "last_check": None}


@on(ev.UndoFinished)
def _(state: TaskState, record: Record[ev.UndoFinished]) -> Changes:
    event, step = record.data, step_for("action", record.data.action)
    undo = UndoResult(
        version=record.version, exit_code=event.exit_code, left=event.left, cause=event.cause
    )
    return with_step(state, step, undone=True, undo=undo) | effect_over(state, step)


@on(ev.Suspended)
def _(state: TaskState, record: Record[ev.Suspended]) -> Changes:
    event = record.data
    return {
        "session": None,
        "pause_requested": False,
        "seconds": event.seconds,
        "held": state.held or event.status == "paused",
        "wakes": event.until,
    }


@on(ev.Ended)
def _(state: TaskState, record: Record[ev.Ended]) -> Changes:
    return {"session": None, "seconds": record.data.seconds}
