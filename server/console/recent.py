"""What the console keeps from one request for a later one, and no event holds."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

Kept = TypeVar("Kept")


class Recent(Generic[Kept]):
    """The values that were put last, in memory only."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: dict[Hashable, Kept] = {}

    def put(self, key: Hashable, value: Kept) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > self._most:
                del self._values[next(iter(self._values))]

    def get(self, key: Hashable) -> Kept | None:
        with self._lock:
            return self._values.get(key)
