"""One thread and one connection that tell every open stream when the log has grown."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from toedac.domain.errors import Unavailable
from toedac.projections.following import LogListener
from toedac.server.queries import SQL
from toedac.storage.database import Database

T = TypeVar("T")
_READERS = 2
_GLANCE = 0.05


class Pulse:
    def __init__(self, database: Database) -> None:
        self.end = 0
        """The log's last position, as far as it is known here."""
        self._database = database
        self._thread: threading.Thread | None = None
        self._readers = asyncio.Semaphore(_READERS)

    async def wait(self, known: int, seconds: float, give_up: Callable[[], bool]) -> None:
        """Until ``end`` is no longer ``known``. A waiting stream holds no thread or connection."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._listen, name="toedac-pulse", daemon=True)
            self._thread.start()
        for _ in range(int(seconds / _GLANCE)):
            if self.end != known or give_up():
                return
            await asyncio.sleep(_GLANCE)

    async def read(self, reader: Callable[[], T]) -> T:
        """Streams take turns, so that however many there are, requests still get their share."""
        async with self._readers:
            return await asyncio.to_thread(reader)

    def _listen(self) -> None:
        with closing(LogListener(self._database)) as listener:
            while True:
                listener.wait()
                with suppress(Unavailable):
                    self.end = self._database.rows(SQL["log_end"])[0]["position"]
