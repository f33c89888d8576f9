"""What a task that fails or is cancelled has still to stop or undo."""

from toedac.domain.authority import runs_once
from toedac.domain.phases import name_of, step_for
from toedac.domain.plan import Action
from toedac.domain.state import TaskState

SECRET_MISSING = "secret_missing"
"""Why a task that is stopping has paused before its undo commands."""


def to_wind_up(state: TaskState) -> list[Action]:
    """Started actions with a service, a child or an undo still to see to, latest first."""
    started = [
        (progress.first_start, action)
        for step, progress in state.steps.items()
        if progress.first_start and not progress.undone
        if (action := state.action(name_of(step))).undo or action.service or progress.child
    ]
    return [action for _, action in sorted(started, key=lambda pair: -pair[0])]


def would_repeat_undo(state: TaskState, action: str) -> bool:
    """The undo of a `once` action is `once` too."""
    started = state.progress(step_for("action", action)).undo_started
    return started and runs_once(state, state.action(action))
