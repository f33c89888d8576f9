"""The thread in which functions are called, one after another."""

import contextvars
import ctypes
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

Jobs = SimpleQueue[Callable[[], None] | None]


class _Abandoned(BaseException):
    """Raised inside a function that has run out of time."""


class CallThread:
    """Keeps its thread between calls, since starting one costs a tenth of a step."""

    def __init__(self) -> None:
        self._jobs: Jobs = SimpleQueue()
        self._thread: Thread | None = None

    def start(self, job: Callable[[], None]) -> Thread:
        if self._thread is None or not self._thread.is_alive():
            self._jobs = SimpleQueue()
            self._thread = Thread(target=_serve, args=[self._jobs], name="toedac-call", daemon=True)
            self._thread.start()
        self._jobs.put(job)
        return self._thread

    def abandon(self, thread: Thread) -> None:
        """Raise an exception in that thread. It may be stuck, so it gets no further call."""
        if thread is self._thread:
            self._jobs.put(None)
            self._thread = None
        ident = ctypes.c_ulong(thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(_Abandoned))


def _serve(jobs: Jobs) -> None:
    with suppress(_Abandoned):
        for job in iter(jobs.get, None):
            contextvars.Context().run(job)
