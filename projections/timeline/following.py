"""Following a task's timeline as it grows."""

import time
from collections.abc import Iterator
from contextlib import closing

import psycopg

from toedac.domain.errors import Unavailable
from toedac.projections.queries import SQL
from toedac.projections.timeline.lines import Line, Selection
from toedac.projections.views import PAGE, Views
from toedac.storage.database import Database

AT_WORK = ("pending", "running", "sleeping")
_POLL, _PATIENCE, _GATHER = 1.0, 60.0, 0.05


class LogListener:
    """Waits for events of any stream, on a connection of its own. One thread at a time."""

    def __init__(self, database: Database) -> None:
        self._address = database.address
        self._connection: psycopg.Connection | None = None

    def wait(self, seconds: float = _POLL) -> None:
        """Return when something may be new, and after ``seconds`` at the latest.

        Read after every return: a pooler drops notifications, and a restart loses them.
        """
        try:
            if self._connection is None:
                self._connection = self._address.connect()
                self._connection.execute(SQL["listen"])
            elif list(self._connection.notifies(timeout=seconds, stop_after=1)):
                # A busy log would otherwise be read once for each event.
                list(self._connection.notifies(timeout=_GATHER))
        except psycopg.Error:
            self.close()
            time.sleep(seconds)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def follow(
    views: Views,
    task: str,
    selection: Selection | None = None,
    after: int = 0,
    descendants: bool = False,
) -> Iterator[list[Line]]:
    """Pages of the lines after that position, until the task is final or rests.

    An empty page comes a few times a second while the database answers, so that the caller can look
    at other things, or stop. The database may be away for a minute.
    """
    answered = time.monotonic()
    with closing(LogListener(views.log.database)) as listener:
        while True:
            try:
                # In this order, so that the lines reach at least as far as what is known of them.
                status, end = views.standing(task)
                page = views.page(task, selection, after, limit=PAGE, descendants=descendants)
            except Unavailable:
                if time.monotonic() - answered > _PATIENCE:
                    raise
                time.sleep(_POLL)
                continue
            yield page
            answered, after = time.monotonic(), page[-1].position if page else after
            if len(page) < PAGE:
                if status not in AT_WORK:
                    return
                after = max(after, end)
                listener.wait(_POLL / 3)
