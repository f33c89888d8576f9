"""Rules for leaving a task to workers."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, require, require_detached, rule
from toedac.domain.queueing import is_for_workers, queue_name
from toedac.domain.state import TaskState


@rule(cmd.Submit, roles=("owner",), in_session=False, while_stopping=True)
def submit(state: TaskState, intent: cmd.Submit, at: datetime) -> Events:
    require_detached(state)
    require(state.parent is None, f"task {state.id} is a child; submit its root")
    require(not state.spec.outside, "an outside agent drives this task, so no worker can")
    if state.queue != intent.queue or state.held or not is_for_workers(state):
        yield ev.Submitted(queue=queue_name(intent.queue))


def paused(state: TaskState) -> ev.Suspended:
    return ev.Suspended(
        status="paused", reason="interrupted", seconds=state.seconds, spent=state.spent
    )


def stay_paused(state: TaskState) -> Events:
    """After an event that would otherwise show a task as pending, though no worker will come."""
    if state.queue and state.held and not state.session:
        yield paused(state)
