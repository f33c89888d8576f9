"""``evolve(state, event) -> state``: how each event changes a task."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.errors import Unreadable
from toedac.domain.evolve import (  # noqa: F401
    archive,
    attempts,
    children,
    opening,
    outside,
    permissions,
    recovery,
    requests,
    sessions,
)
from toedac.domain.evolve.changes import HANDLERS
from toedac.domain.evolve.files import ON_TRAIL, trail_after
from toedac.domain.record import Record
from toedac.domain.state import Status, TaskState
from toedac.domain.trace import AWAITING_AGENT, Trace


def evolve(state: TaskState | None, record: Record[ev.Event]) -> TaskState:
    event = record.data
    if state is None and isinstance(event, ev.TaskCreated):
        return _created(record, event)
    if state is None or record.version != state.version + 1 or type(event) not in HANDLERS:
        raise Unreadable(
            f"event {record.version} ({record.type}) does not follow in task {record.stream}; "
            "`toedac verify` shows the damage"
        )
    changes = HANDLERS[type(event)](state, record)
    changes.update(version=record.version, at=record.at, phase=record.phase or state.phase)
    changes["status"], changes["reason"] = standing(state.status, state.reason, event)
    if type(event) in ON_TRAIL:
        changes["trail"] = trail_after(state, record)
    # Only the engine's own events move the clock, so time after a crash is not charged.
    if record.actor.role == "engine":
        changes.setdefault("seconds", state.seconds_at(record.at))
        changes["tick"] = record.at
    return state.model_copy(update=changes)


def standing(status: Status, reason: str | None, event: ev.Event) -> tuple[Status, str | None]:
    """The status and reason after an event. Projections share this with the fold."""
    if isinstance(event, ev.Suspended | ev.Ended):
        return event.status, event.reason
    if isinstance(event, ev.SessionStarted | ev.Woke):
        return "running", None
    if isinstance(event, ev.Forked):
        return "paused", "forked"
    if isinstance(event, ev.Slept):
        return "sleeping", "rate_limit"
    rests = status not in ("running", "sleeping")
    if isinstance(event, ev.AgentActed | ev.AgentHandled):
        return "pending", AWAITING_AGENT
    if rests and status != "needs_input" and isinstance(event, ev.Submitted):
        return "pending", "queued"
    if rests and isinstance(event, ev.RequestAnswered | ev.Stopping | ev.Amended):
        return "pending", None
    return status, reason


def _created(record: Record[ev.Event], event: ev.TaskCreated) -> TaskState:
    return TaskState.model_construct(  # Its parts are valid, and its validator is slow to build.
        id=record.stream,
        thread=event.thread,
        parent=event.parent,
        attached=event.attached,
        project=event.project,
        label=event.label,
        workspace=event.workspace,
        worktree=event.worktree,
        source=event.source,
        spec=event.spec,
        heritage=event.heritage,
        version=record.version,
        at=record.at,
        budget=event.spec.budget,
        library=event.library,
        ceilings=event.ceilings,
        suspects=event.suspects,
        predecessor=event.predecessor,
        delegated=event.predecessor is not None or event.spec.outside,
        proposal=event.proposal,
        trace=Trace(opened=record.actor.role == "agent"),
        last_effect=record.at if event.spec.outside else None,
        overrides=event.overrides,
    )
