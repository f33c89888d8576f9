"""The permissions that a task knows of."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.evolve.changes import Changes, on
from toedac.domain.record import Record
from toedac.domain.state import TaskState


@on(ev.PermissionsChanged)
def _(state: TaskState, record: Record[ev.PermissionsChanged]) -> Changes:
    kept = (each for each in state.permissions if each not in record.data.revoked)
    return {"permissions": (*kept, *record.data.added)}
