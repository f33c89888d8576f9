"""Finding the submitted tasks that need a worker.

Only the log says so. Whichever door an answer came through, and whichever job was lost, the next
sweep finds the task.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from toedac.domain.errors import Unreadable
from toedac.domain.queueing import is_for_workers
from toedac.domain.state import TaskState
from toedac.domain.work import Process
from toedac.engine.session.ownership import Taken, require_free
from toedac.execution.processes.identity import is_alive, this_host
from toedac.projections.family import is_waiting
from toedac.projections.views import Views
from toedac.storage.log import Log
from toedac.workers.queries import SQL

_AT_ONCE = 50


class WakeUp(NamedTuple):
    task: str
    position: int
    queue: str
    at: datetime | None


def needs_worker(log: Log, state: TaskState) -> bool:
    return is_for_workers(state) and not is_waiting(log, state)


class Sweep:
    def __init__(
        self, log: Log, queues: Sequence[str], lease: float, notice: Callable[[str], None]
    ) -> None:
        self._log, self._database, self._leases = log, log.database, log.leases
        self._queues, self._lease, self._notice = list(queues), lease, notice
        self._follower = Views(log).follower

    def due(self) -> list[WakeUp]:
        self._follower.catch_up()
        for row in self._database.rows(SQL["runners_here"], [this_host()]):
            if is_alive(runner := Process.model_validate(row["runner"])) is False:
                self._leases.drop(runner.mark)
        wanted = {"queues": self._queues, "lease": self._lease, "limit": _AT_ONCE}
        claimed = sorted(self._database.rows(SQL["claim"], wanted), key=lambda r: r["position"])
        return [found for row in claimed if (found := self._look_at(**row))]

    def is_idle(self) -> bool:
        self._follower.catch_up()
        return not self._database.rows(SQL["unrested"], [self._queues])

    def tidy(self) -> None:
        self._database.rows(SQL["tidy"])

    def _look_at(self, task: str, position: int) -> WakeUp | None:
        try:
            state = self._log.load(task).state
            if state.queue and needs_worker(self._log, state):
                require_free(state, self._leases)
                return WakeUp(task, position, state.queue, state.wakes)
        except Taken:
            runner = state.session and state.session.runner.model_dump_json()
            self._database.rows(SQL["found_running"], [runner, task, position])
            return None
        except Unreadable as error:  # The other tasks must not suffer for it.
            self._notice(str(error))
        self._database.rows(SQL["found_resting"], [task, position])
        return None
