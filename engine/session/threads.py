"""The threads in which actions run side by side."""

import time
from collections.abc import Callable
from functools import partial

from toedac.execution.waiting import Background

_GLANCE_SECONDS = 0.01


class ActionThreads:
    def __init__(self, size: int) -> None:
        self._size = size
        self._working: dict[str, Background[None]] = {}

    def __contains__(self, step: object) -> bool:
        return step in self._working

    @property
    def busy(self) -> bool:
        return bool(self._working)

    @property
    def full(self) -> bool:
        return len(self._working) >= self._size

    def assign(self, step: str, work: Callable[[str], None]) -> None:
        if self._size == 1:
            work(step)
        else:
            self._working[step] = Background(partial(work, step))

    def wait(self, seconds: float = 0.5) -> None:
        """Until one has finished, but no longer than that. What it raised is raised here."""
        deadline = time.monotonic() + seconds
        while self._working and time.monotonic() < deadline:
            for step, thread in self._working.items():
                if thread.finished(0):
                    del self._working[step]
                    if thread.error:
                        raise thread.error
                    return
            time.sleep(_GLANCE_SECONDS)

    def join(self) -> None:
        for thread in self._working.values():
            thread.finished(30)
