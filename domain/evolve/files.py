"""The trail of a task's work on its files."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.changes import FileTrail
from toedac.domain.evolve.changes import Changes, on
from toedac.domain.forking import WITH_CHECKPOINT, checkpoint_in
from toedac.domain.record import Record
from toedac.domain.state import TaskState

ON_TRAIL = frozenset((*WITH_CHECKPOINT, ev.Moved))


def trail_after(state: TaskState, record: Record[ev.Event]) -> FileTrail:
    event, trail = record.data, state.trail
    if isinstance(event, ev.Moved):
        return FileTrail()
    if isinstance(event, ev.Forked):  # Its folder lacks what that checkpoint left out.
        return trail
    checkpoint = checkpoint_in(event)
    if checkpoint and trail.start:
        trail = trail.model_copy(update={"latest": checkpoint})
    elif checkpoint and isinstance(event, ev.TargetFixed | ev.FilesFound):
        trail = trail.opened(checkpoint)
    if not isinstance(event, ev.Suspended | ev.Ended) or trail.start is None:
        return trail
    files = event.files
    known = {name: getattr(files, name) for name in ("changes", "prefix", "commit") if files}
    trail = trail.model_copy(update=known or {"changes": None})
    # An outside agent works between its task's sessions.
    if state.spec.outside and isinstance(event, ev.Suspended):
        return trail.model_copy(update={"reverted": ()}) if files else trail
    return trail.closed(record.at, bool(files and files.enclosed))


@on(ev.FilesFound)
def _(state: TaskState, record: Record[ev.FilesFound]) -> Changes:
    return {}


@on(ev.FilesReverted)
def _(state: TaskState, record: Record[ev.FilesReverted]) -> Changes:
    reverted = tuple(sorted({*state.trail.reverted, *record.data.paths}))
    # What the owner accepted was the work as it stood.
    accepted = state.accepted if state.final else ()
    return {"trail": state.trail.model_copy(update={"reverted": reverted}), "accepted": accepted}
