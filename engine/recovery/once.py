"""A fork always asks before a `once` action. Its original must ask if the fork got there first."""

from toedac.domain.authority import runs_once
from toedac.domain.commands import NoteStartInFork
from toedac.domain.events import TaskJoined
from toedac.domain.forking import INHERITED_START
from toedac.domain.phases import kind_of, name_of
from toedac.domain.state import TaskState
from toedac.engine.session.context import Context
from toedac.projections.family import descendants
from toedac.storage.log import Log


def notice_start_in_fork(context: Context, step: str) -> bool:
    """Whether it has just been found that a fork started this step."""
    state, log, name = context.state, context.runtime.log, name_of(step)
    if kind_of(step) != "action" or state.origin or state.progress(step).first_start:
        return False
    if step in state.started_in_forks or not runs_once(state, state.action(name)):
        return False
    for fork in _forks(log, state):
        for task in (fork, *descendants(log, fork)):
            started = (task.progress(step).first_start or 0) > INHERITED_START
            if started and runs_once(task, task.action(name)):
                context.issue(NoteStartInFork(name, fork.id))
                return True
    return False


def _forks(log: Log, state: TaskState) -> list[TaskState]:
    """Of the task and of its ancestors, and their forks in turn."""
    events = (record.data for record in log.records(state.thread))
    origins = {e.task: e.origin for e in events if isinstance(e, TaskJoined) and e.origin}
    related, found = {state.id}, []
    while origins and state.parent:
        state = log.load(state.parent).state
        related.add(state.id)
    for task, origin in origins.items():
        if origin in related:
            found.append(log.load(task).state)
            related.update((task, *(child.id for child in descendants(log, found[-1]))))
    return found
