"""What a status alone does not say: an action was undone or waits, or a task is being wound up."""

from collections.abc import Iterable
from typing import Literal

from toedac.domain.base import Model
from toedac.domain.phases import name_of
from toedac.domain.progress import Progress, StepStatus, UndoResult
from toedac.domain.state import TaskState

ActionStanding = Literal[StepStatus, "waiting", "undone", "undo_failed"]


class FailedUndo(UndoResult):
    """An undo command that failed, was cut off or is owed. Its action's effects may remain."""

    task: str
    """The task that ran it: this one, or a descendant."""
    action: str
    """The action."""


class StopReport(Model):
    """Why a task fails or is cancelled."""

    status: Literal["failed", "cancelled"]
    """How it ends, once its started actions are undone."""
    detail: str
    """Why."""


class ChildFailure(Model):
    """A failure that a descendant has not recovered from."""

    version: int
    """The event of that task that recorded it."""
    headline: str
    """What went wrong, in one line."""


def standing_of(progress: Progress, status: StepStatus) -> ActionStanding:
    if progress.undo:
        return "undone" if progress.undo.exit_code == 0 else "undo_failed"
    return "waiting" if progress.awaiting and status == "running" else status


def failed_undos(tasks: Iterable[TaskState]) -> tuple[FailedUndo, ...]:
    return tuple(
        FailedUndo(**dict(progress.undo), task=task.id, action=name_of(step))
        for task in tasks
        if task.stopping
        for step, progress in task.steps.items()
        if progress.undo and progress.undo.exit_code != 0
    )


def stop_of(state: TaskState) -> StopReport | None:
    stop = state.stopping
    return StopReport(status=stop.status, detail=stop.detail) if stop else None


def failure_of_child(child: TaskState) -> ChildFailure | None:
    episodes = [episode for _, episode in child.episodes.items()]
    if child.status == "completed" or not episodes:
        return None
    last = max(episodes, key=lambda episode: episode.latest)
    return ChildFailure(version=last.latest, headline=last.failure.headline)
