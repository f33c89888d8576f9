"""One told line for each event."""

from collections.abc import Sequence

from toedac.domain import events as ev
from toedac.domain.phases import step_for
from toedac.projections.narrate import narrate
from toedac.projections.queries import SQL
from toedac.projections.searching import folded
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged


def project_timeline(cursor: Cursor, batch: Sequence[Logged]) -> None:
    with cursor.copy(SQL["add_lines"]) as copy:
        for position, r in batch:
            child = r.data.child if isinstance(r.data, ev.AttemptStarted) else None
            place = (r.stream, r.version, position, r.at, r.type, r.phase, r.session)
            told = narrate(r)
            found_by = step_of(r.data), child, _went_wrong(r.data), folded(" ".join(told))
            copy.write_row((*place, *told, *found_by))
    waits = [(r.stream, r.version) for _, r in batch if isinstance(r.data, ev.ChildAwaited)]
    if waits:
        cursor.executemany(SQL["child_failed"], [{"task": t, "version": v} for t, v in waits])


def step_of(event: ev.Event) -> str | None:
    match event:
        case ev.AttemptStarted() | ev.AttemptFinished() | ev.ActionChecked():
            return step_for("action", event.key.action)
        case ev.Probed():
            return step_for("probe", event.probe)
        case ev.HandlingStarted():
            return event.handling.step
        case ev.RequestOpened():
            return event.request.step
    action = getattr(event, "action", None)
    return step_for("action", action) if action else getattr(event, "step", None)


def _went_wrong(event: ev.Event) -> bool:
    match event:
        case ev.UndoFinished():
            return event.exit_code != 0
        case ev.ReasonerCalled() | ev.Notified() | ev.StopNotified():
            return event.error is not None
        case ev.TargetChecked():
            unmet = not all(result.proven for result in event.results.values())
            return unmet or bool(event.protected_changes)
        case ev.Stopping() | ev.Ended():
            return event.status == "failed"
        case ev.ServiceDown():
            return not event.edited
    return isinstance(event, ev.FailureRecorded | ev.EffectLost)
