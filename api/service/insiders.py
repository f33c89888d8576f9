"""A process that a task started may not speak for that task's owner.

This stops the obvious attempt. It is no boundary: such a process has the owner's account.
"""

from collections.abc import Collection

from toedac.domain import events as ev
from toedac.domain.errors import Forbidden
from toedac.domain.text import SHORT_ID
from toedac.execution.processes.ancestry import ancestry
from toedac.projections.views import Views
from toedac.storage.log import Log

_LAUNCHES = (ev.AttemptStarted, ev.FixStarted, ev.UndoStarted)


def refuse_insider(log: Log, tasks: Collection[str], deed: str) -> None:
    """Raises if one of these tasks started this process."""
    if task := _starter(log, tasks):
        raise Forbidden(
            f"task {task[:SHORT_ID]} started this process, so it may not {deed}; "
            "the owner can do that from a shell of their own"
        )


def refuse_any_insider(views: Views, deed: str) -> None:
    """Raises if any task started this process, even one that has ended since."""
    ended = [task for task in ancestry().tasks if any(views.log.entries(task, until=1))]
    refuse_insider(views.log, [*views.of_unfinished_families(), *ended], deed)


def _starter(log: Log, tasks: Collection[str]) -> str | None:
    mine = ancestry()
    if marked := mine.tasks.intersection(tasks):
        return min(marked)
    for record in log.naming_processes(tasks, mine.sessions):
        event = record.data
        if isinstance(event, _LAUNCHES) and event.process and mine.includes(event.process):
            return record.stream
    return None
