"""A thread as `show` prints it, and as a follow-up's agent or reasoner is told of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import AwareDatetime, JsonValue

from toedac.domain.base import Model
from toedac.domain.heritage import Heritage, KeptCriterion
from toedac.domain.state import Status, TaskState
from toedac.domain.text import SHORT_ID, at_most, count, shorten, unpack_path


class ThreadTask(Model):
    """One task of a thread."""

    id: str
    """Its id."""
    goal: str
    """What it is for."""
    status: Status
    """Where it stands."""
    reason: str | None
    """Why it is not running."""
    at: AwareDatetime
    """Its last event's time."""
    dropped: tuple[str, ...]
    """The criteria that were retired with it."""
    notes: tuple[str, ...]
    """The owner's remarks."""


class ThreadCriterion(Model):
    """A criterion that the thread's next task must keep."""

    id: str
    """The name that `--drop` takes."""
    task: str
    """The task that first proved it."""
    check: dict[str, JsonValue]
    """What it runs or reads."""


class ThreadSummary(Model):
    """One line of work."""

    id: str
    """The thread's id."""
    title: str
    """Its first task's goal."""
    project: str
    """Its first task's project."""
    status: Status
    """That of its latest task."""
    tasks: list[str]
    """Without their children, the oldest first."""
    unfinished: str | None
    """The latest of them that has not ended."""
    updated: AwareDatetime
    """The time of their last event."""


class ThreadReport(ThreadSummary):
    """A thread, with its tasks and what they have proven."""

    workspace: str
    """The folder in which it goes on."""
    history: tuple[ThreadTask, ...]
    """The same tasks, with how each went."""
    criteria: tuple[ThreadCriterion, ...]
    """What must still hold."""


def thread_report(
    row: Mapping[str, Any],
    latest: TaskState,
    tasks: Sequence[TaskState],
    binding: Mapping[str, KeptCriterion],
) -> ThreadReport:
    history = (
        ThreadTask(
            id=state.id,
            goal=state.spec.target.goal,
            status=state.status,
            reason=state.reason,
            at=state.at,
            dropped=tuple({p.id: p for p in state.heritage.dropped}) if state.heritage else (),
            notes=state.focus.notes,
        )
        for state in tasks
    )
    criteria = (
        ThreadCriterion(
            id=name,
            task=kept.proof.task,
            check=kept.criterion.model_dump(exclude_defaults=True, exclude={"id"}),
        )
        for name, kept in binding.items()
    )
    workspace = unpack_path(latest.workspace).encode(errors="replace").decode()
    return ThreadReport(
        **row, workspace=workspace, history=tuple(history), criteria=tuple(criteria)
    )


def told(heritage: Heritage | None) -> tuple[str, ...]:
    """A paragraph for each earlier task, the oldest first."""
    if heritage is None:
        return ()
    paragraphs = [
        "\n".join(
            [
                f"Task {task.id[:SHORT_ID]}: {task.goal}",
                f"  Outcome: {task.ending}",
                *([f"  Files: {'; '.join(task.changed)}"] if task.changed else ()),
                *(f"  The owner said: {note}" for note in task.notes),
            ]
        )
        for task in heritage.earlier
    ]
    if heritage.omitted:
        paragraphs.insert(1, f"({count(heritage.omitted, 'task')} left out)")
    if commands := [shorten(action.command) for action in heritage.to_start]:
        services = "; ".join(at_most(5, commands))
        paragraphs.append(f"toedac itself starts these services, and again after edits: {services}")
    return tuple(paragraphs)
