"""The tasks of a thread on which a follow-up builds."""

from dataclasses import dataclass

from toedac.domain.state import TaskState
from toedac.storage.log import Log


@dataclass(frozen=True)
class LineOfWork:
    """Each list has the oldest task first, and no children."""

    tasks: list[TaskState]
    """Those that led to the workspace in which the work goes on."""
    elsewhere: list[TaskState]
    """Those in other folders, such as forks."""
    imported: list[str]
    """Nothing is taken from them, since their commands were never allowed to run here."""

    @property
    def latest(self) -> TaskState:
        return self.tasks[-1]

    @property
    def everywhere(self) -> list[TaskState]:
        return [*self.elsewhere, *self.tasks]


def line_of_work(log: Log, roots: list[str], named: str | None = None) -> LineOfWork:
    """It goes on where the ``named`` task's work is now, or that of the latest that is no fork."""
    imported = [task for task in roots if log.is_imported(task)]
    states = {task: log.load(task).state for task in roots if task not in imported}
    latest_first = list(states.values())[::-1]
    start = states.get(named or "") or next((s for s in latest_first if not s.origin), None)
    starts = [_successor(start, states)] if start else latest_first[:1]
    folders = {state.workspace for state in starts}
    tasks, elsewhere = [], []
    for state in latest_first:
        if state.workspace not in folders:
            elsewhere.append(state)
            continue
        tasks.append(state)
        before = (state.heritage and state.heritage.follows, state.origin and state.origin.task)
        folders.update(states[task].workspace for task in before if task and task in states)
        folders.update(state.left)
    return LineOfWork(tasks[::-1], elsewhere[::-1], imported)


def _successor(start: TaskState, states: dict[str, TaskState]) -> TaskState:
    """Follow-ups may have taken the work elsewhere, with `--worktree` or `--workspace`."""
    ordered = list(states)
    for state in (states[task] for task in ordered[ordered.index(start.id) + 1 :]):
        before = states.get(state.heritage.follows) if state.heritage else None
        if before and not state.origin and before.workspace == start.workspace:
            start = state
    return start


def is_reverted(state: TaskState) -> bool:
    changes = state.trail.reported
    return bool(changes and changes.reverted and not changes.standing)


def stands(state: TaskState) -> bool:
    """Whether later tasks build on its result. A command that `exec` ran is no result."""
    return state.status == "completed" and not (state.attached or is_reverted(state))
