"""Between a parent and its children."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.budget import Spend
from toedac.domain.evolve.changes import Changes, on, with_step
from toedac.domain.phases import step_for
from toedac.domain.record import Record
from toedac.domain.state import TaskState


@on(ev.ChildContinued)
def _(state: TaskState, record: Record[ev.ChildContinued]) -> Changes:
    step = step_for("action", record.data.action)
    reserved = {**state.reserved, step: record.data.share}
    return with_step(state, step, awaiting=None, child_waits=False) | {"reserved": reserved}


@on(ev.ChildReturned)
def _(state: TaskState, record: Record[ev.ChildReturned]) -> Changes:
    event, step = record.data, step_for("action", record.data.action)
    settled = state.action(event.action).task if event.status == "completed" else None
    cleared = {file: child for file, child in state.suspects.items() if file != settled}
    fresh = event.spent.plus(state.progress(step).charged or Spend(), sign=-1)
    return with_step(
        state, step, charged=event.spent, child_waits=event.status == "needs_input"
    ) | {
        "spent": state.spent.plus(fresh),
        "reserved": {key: share for key, share in state.reserved.items() if key != step},
        # A person's no to a child is a no to its parent's work too.
        "rejection": state.rejection or (step if event.reason == "rejected" else None),
        "suspects": cleared | event.suspects,
        "delegated": state.delegated or event.delegated,
    }


@on(ev.ChildAwaited)
def _(state: TaskState, record: Record[ev.ChildAwaited]) -> Changes:
    return with_step(state, step_for("action", record.data.action), awaiting=record.data.reason)


@on(ev.Allotted)
def _(state: TaskState, record: Record[ev.Allotted]) -> Changes:
    return {"budget": state.budget.model_copy(update={"time": record.data.time})}
