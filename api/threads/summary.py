"""The summary of a thread that a follow-up's agent or reasoner gets. Every part has a bound."""

from collections.abc import Sequence

from toedac.domain.checkpoint import changes, listed
from toedac.domain.completion import criterion_status
from toedac.domain.errors import BadInput
from toedac.domain.heritage import EarlierTask
from toedac.domain.state import TaskState
from toedac.domain.text import at_most, shorten
from toedac.projections.files import nearest_checkpoint
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log

_TASKS, _FILES, _NOTES, _NAMED = 8, 8, 2, 3


def summary(log: Log, tasks: Sequence[TaskState]) -> tuple[EarlierTask, ...]:
    """The first task says what the thread is about, and the latest where it stands."""
    return tuple(
        EarlierTask(
            id=state.id,
            goal=shorten(state.spec.target.goal, 300),
            ending=shorten(_ending(state), 200),
            changed=tuple(shorten(each, 80) for each in at_most(_FILES, changed_by(log, state))),
            notes=tuple(shorten(note, 300) for note in state.focus.notes[-_NOTES:]),
        )
        for state in (tasks[0], *tasks[1:][1 - _TASKS :])
    )


def changed_by(log: Log, state: TaskState) -> list[str]:
    last = nearest_checkpoint(log, state.id, state.version)
    if not (state.baseline and last):
        return []
    try:
        keys = (state.baseline.workspace, last[1])
        return listed(changes(*(read_checkpoint(log.blobs.get, key).files for key in keys)))
    except BadInput:  # It was purged.
        return []


def _ending(state: TaskState) -> str:
    if state.status == "completed":
        return "completed"
    unmet = [c.id for c in state.spec.target.criteria if criterion_status(state, c) == "unmet"]
    why = f" ({state.reason})" if state.reason not in (None, state.status) else ""
    return state.status + why + (f"; unmet: {', '.join(at_most(_NAMED, unmet))}" if unmet else "")
