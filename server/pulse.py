"""One thread and one connection that tell every open stream when the log has grown."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")
_READERS = 2
_GLANCE = 0.05


class Pulse:
    def __init__(self, growth: Callable[[], Iterator[int]]) -> None:
        self.end = 0
        """The log's last position, as far as it is known here."""
        self._growth = growth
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
        for position in self._growth():
            self.end = position
