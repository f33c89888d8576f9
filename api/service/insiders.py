"""A process that a task started may not speak for that task's owner.

This stops the obvious attempt. It is no boundary: such a process has the owner's account.
"""

from collections.abc import Collection

import psutil

from toedac.domain import events as ev
from toedac.domain.errors import Forbidden
from toedac.domain.text import SHORT_ID
from toedac.execution.processes.ancestry import ancestry
from toedac.execution.processes.identity import is_alive
from toedac.projections.views import Views
from toedac.storage.log import Log

_LAUNCHES = (ev.AttemptStarted, ev.FixStarted, ev.UndoStarted)


def refuse_insider(log: Log, tasks: Collection[str], deed: str) -> None:
    """Raises if one of these tasks started this process."""
    _refuse(_starter(log, tasks), deed)


def refuse_any_insider(views: Views, deed: str) -> None:
    _refuse(any_starter(views), deed)


def any_starter(views: Views) -> str | None:
    """A task that started this process, even one that has ended since, or one of `exec`."""
    log, unfinished = views.log, views.of_unfinished_families()
    ended = [task for task in ancestry().tasks if any(log.entries(task, until=1))]
    return _starter(log, [*unfinished, *ended]) or _exec_above(log, unfinished)


def _refuse(starter: str | None, deed: str) -> None:
    if starter:
        raise Forbidden(
            f"task {starter[:SHORT_ID]} started this process, so it may not {deed}; "
            "the owner can do that from a shell of their own"
        )


def _exec_above(log: Log, tasks: Collection[str]) -> str | None:
    """Its command carries no mark, since its environment and session are the owner's."""
    above = {process.pid for process in psutil.Process().parents()}
    for record in log.naming_processes(tasks, above):
        event = record.data
        live = isinstance(event, ev.SessionStarted) and is_alive(event.runner)
        if live and log.load(record.stream, 1).state.attached:
            return record.stream
    return None


def _starter(log: Log, tasks: Collection[str]) -> str | None:
    mine = ancestry()
    if marked := mine.tasks.intersection(tasks):
        return min(marked)
    for record in log.naming_processes(tasks, mine.sessions):
        event = record.data
        if isinstance(event, _LAUNCHES) and event.process and mine.includes(event.process):
            return record.stream
    return None
