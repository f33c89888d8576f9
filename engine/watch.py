"""Waiting without going deaf: every wait notices Ctrl-C, a cancel, a takeover and the budget."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Generic, TypeVar

from toedac.domain.budget import Limit
from toedac.domain.commands import Pause
from toedac.domain.errors import Superseded
from toedac.engine.journal import Journal

T = TypeVar("T")
_GLANCE_SECONDS = 0.05
_REFRESH_SECONDS = 0.5


class Interrupted(Exception):
    """The work in hand must stop. The loop finds the reason in the state."""


class OverBudget(Exception):
    """The next piece of work would go beyond a limit of the whole task."""

    def __init__(self, limit: Limit) -> None:
        self.limit: Limit = limit


class Watch:
    def __init__(
        self,
        journal: Journal | None = None,
        parent: "Watch | None" = None,
        deadline: float = float("inf"),
    ) -> None:
        """A child pauses whenever its parent must stop, and at its action's ``deadline``."""
        self.signalled = False
        self.undoing = False
        self.pause = Pause()
        """How the session ends once it is signalled."""
        self.on_worker = False
        self._journal, self._parent, self._deadline = journal, parent, deadline
        self._refreshed = time.monotonic()

    @property
    def out_of_time(self) -> bool:
        state = self._journal.state if self._journal else None
        return state is not None and state.seconds_at(datetime.now(UTC)) >= state.budget.time

    @property
    def must_pause(self) -> bool:
        asked = self._journal is not None and self._journal.state.pause_requested
        held_back = self._parent is not None and self._parent.reason_to_stop() is not None
        return self.signalled or asked or held_back or time.monotonic() > self._deadline

    def reason_to_stop(self) -> str | None:
        if self.must_pause:
            return "the runner was interrupted"
        if self._journal is None or self.undoing:
            return None
        if stopping := self._journal.state.stopping:
            return stopping.detail
        return "the time budget ran out" if self.out_of_time else None

    def leave(self, pause: Pause) -> None:
        self.pause, self.signalled = pause, True

    def lasts(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._deadline

    def require_ownership(self) -> None:
        if self._journal and (state := self._journal.state).epoch != self._journal.epoch:
            raise Superseded(
                f"session {state.epoch} has taken over task {state.id}, so this runner stops"
            )

    def keep_up(self) -> None:
        """Now and then, take in what others have appended to this task and its ancestors."""
        if self._parent:
            self._parent.keep_up()
        if self._journal and time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            self._journal.refresh()
            self._refreshed = time.monotonic()
        self.require_ownership()

    def listen(self) -> None:
        if self.signalled:
            raise Interrupted("the runner was interrupted")

    def look(self) -> None:
        if self._journal:
            self._journal.commit()
        self.keep_up()
        if reason := self.reason_to_stop():
            raise Interrupted(reason)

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
        before = {
            number: signal.signal(number, caught)
            for number in numbers
            if on_main and not self._parent
        }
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
    """A function that blocks, in a thread, so that it can be waited for with a ``Watch``."""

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
