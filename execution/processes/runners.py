"""Whether the runner of a session still has its task."""

from toedac.domain.work import Process
from toedac.execution.processes.identity import is_alive
from toedac.storage.leases import Leases
from toedac.storage.log import Log


def seconds_held(runner: Process, leases: Leases) -> float:
    """What is left of its lease; 0 at once if it was on this machine, and is gone."""
    alive = is_alive(runner)
    return 0.0 if alive is False else leases.seconds_left(runner.mark, here=bool(alive))


def has_died(log: Log, task: str, version: int, runner: Process) -> bool:
    """Of the session that was open at that version. One that has just ended has a later event."""
    if seconds_held(runner, log.leases):
        return False
    return log.last_version(task) == version and not log.is_imported(task)
