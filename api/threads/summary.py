"""The summary of a thread that a follow-up's agent or reasoner gets. Every part has a bound."""

from collections.abc import Sequence

from toedac.domain.completion import criterion_status
from toedac.domain.heritage import EarlierTask
from toedac.domain.state import TaskState
from toedac.domain.text import at_most, shorten
from toedac.threads.line import is_reverted

_TASKS, _FILES, _NOTES, _NAMED = 8, 6, 2, 3


def summary(tasks: Sequence[TaskState]) -> tuple[EarlierTask, ...]:
    """The first task says what the thread is about, and the latest where it stands."""
    return tuple(
        EarlierTask(
            id=state.id,
            goal=shorten(state.spec.target.goal, 300),
            ending=shorten(_ending(state), 200),
            changed=tuple(shorten(each, 300) for each in _changed(state)),
            notes=tuple(shorten(note, 300) for note in state.focus.notes[-_NOTES:]),
        )
        for state in (tasks[0], *tasks[1:][1 - _TASKS :])
    )


def _changed(state: TaskState) -> list[str]:
    return changes.told(_FILES) if (changes := state.trail.reported) else []


def _ending(state: TaskState) -> str:
    if is_reverted(state):
        return f"{state.status}, and then the owner reverted it"
    if state.status == "completed":
        return "completed"
    unmet = [c.id for c in state.spec.target.criteria if criterion_status(state, c) == "unmet"]
    why = f" ({state.reason})" if state.reason not in (None, state.status) else ""
    return state.status + why + (f"; unmet: {', '.join(at_most(_NAMED, unmet))}" if unmet else "")
