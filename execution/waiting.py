"""Waiting without going deaf: every wait notices Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")
_GLANCE_SECONDS = 0.05


class Interrupted(Exception):
    """The work in hand must stop. The loop finds the reason in the state."""


class Waiter:
    signalled = False

    def interrupt(self) -> None:
        self.signalled = True

    def listen(self) -> None:
        if self.signalled:
            raise Interrupted("the runner was interrupted")

    def look(self) -> None:
        """Called all through a wait, and raises if that must end."""
        self.listen()

    def glancing(self) -> Callable[[], None]:
        """For a long loop to call at each turn. It looks only as often as a wait does."""
        due = time.monotonic() + _GLANCE_SECONDS

        def glance() -> None:
            nonlocal due
            if time.monotonic() >= due:
                self.look()
                due = time.monotonic() + _GLANCE_SECONDS

        return glance

    def until(self, done: Callable[[float], bool], timeout: float | None = None) -> bool:
        """False on a timeout. ``done`` waits for at most the seconds that it is given."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not done(max(min(_GLANCE_SECONDS, deadline - time.monotonic()), 0)):
            if time.monotonic() >= deadline:
                return False
            self.look()
        return True

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self.until(threading.Event().wait, seconds)

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal pauses the task cleanly. A second one ends the process at once."""

        def caught(number: int, _: object) -> None:
            self.signalled = True
            signal.signal(number, signal.SIG_DFL)

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # Unless it runs under nohup.
            numbers.append(signal.SIGHUP)
        on_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, caught) for number in numbers if on_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _in_new_thread(job: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread


class Background(Generic[T]):
    """A function that blocks, in a thread, so that it can be waited for with a ``Waiter``."""

    result: T

    def __init__(
        self,
        function: Callable[[], T],
        start: Callable[[Callable[[], None]], threading.Thread] = _in_new_thread,
    ) -> None:
        self.error: BaseException | None = None
        self._function, self._running = function, threading.Lock()
        self._running.acquire()
        self.thread = start(self._run)

    def finished(self, seconds: float = 0) -> bool:
        if finished := self._running.acquire(timeout=seconds):
            self._running.release()
        return finished

    def _run(self) -> None:
        try:
            self.result = self._function()
        except BaseException as error:  # noqa: BLE001  It is handed to whoever waits.
            self.error = error
        finally:
            self._running.release()
