"""A session's waits also notice a pause, a cancel, a takeover and the budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from toedac.domain.budget import Limit
from toedac.domain.commands import Pause
from toedac.domain.errors import Superseded, Unavailable
from toedac.engine.session.journal import Journal
from toedac.execution.waiting import Interrupted, Waiter

_REFRESH_SECONDS = 0.5
_LOOKING_SECONDS = 2.0


class OverBudget(Exception):
    """The next piece of work would go beyond a limit of the whole task."""

    def __init__(self, limit: Limit) -> None:
        self.limit: Limit = limit


class Watch(Waiter):
    def __init__(
        self, journal: Journal, parent: "Watch | None" = None, deadline: float = float("inf")
    ) -> None:
        """A child pauses whenever its parent must stop, and at its action's ``deadline``."""
        self.undoing = False
        self.pause = Pause()
        """How the session ends once it is signalled."""
        self.on_worker = False
        self._journal, self._parent, self._deadline = journal, parent, deadline
        self._refreshed = time.monotonic()
        self._grace_ends = float("-inf")
        self._looked, self._looking_left = float("-inf"), _LOOKING_SECONDS

    @contextmanager
    def overtime(self, seconds: float) -> Iterator[None]:
        """For that long, waits go on though the time budget is spent, or an ancestor's."""
        self._grace_ends = time.monotonic() + seconds
        try:
            with self._parent.overtime(seconds) if self._parent else nullcontext():
                yield
        finally:
            self._grace_ends = float("-inf")

    @property
    def out_of_time(self) -> bool:
        return self._journal.seconds >= self._journal.state.budget.time

    @property
    def must_pause(self) -> bool:
        asked = self._journal.state.pause_requested and not self._journal.state.final
        held_back = self._parent is not None and self._parent.reason_to_stop() is not None
        return self.signalled or asked or held_back or time.monotonic() > self._deadline

    def reason_to_stop(self) -> str | None:
        if self.must_pause:
            return "the runner was interrupted"
        if self.undoing:
            return None
        if stopping := self._journal.state.stopping:
            return stopping.detail
        over = self.out_of_time and time.monotonic() > self._grace_ends
        return "the time budget ran out" if over else None

    def heed_in_walks(self) -> None:
        """After Ctrl-C, walks go on for a moment in all, since a pause takes a checkpoint too."""
        if self.signalled:
            now = time.monotonic()
            self._looking_left -= min(now - self._looked, _LOOKING_SECONDS / 10)
            self._looked = now
            if self._looking_left < 0:
                self.listen()
        elif self._parent:
            self._parent.heed_in_walks()

    def leave(self, pause: Pause) -> None:
        self.pause, self.signalled = pause, True

    def lasts(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._deadline

    def require_ownership(self) -> None:
        if (state := self._journal.state).epoch != self._journal.epoch:
            raise Superseded(
                f"session {state.epoch} has taken over task {state.id}, so this runner stops"
            )

    def keep_up(self) -> None:
        """Now and then, take in what others have appended to this task and its ancestors."""
        if self._parent:
            self._parent.keep_up()
        if time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            self._journal.refresh()
            self._refreshed = time.monotonic()
        self.require_ownership()

    def until(self, done: Callable[[float], bool], timeout: float | None = None) -> bool:
        try:
            return super().until(done, timeout)
        except Unavailable:
            if done(0):  # It ended while the database was away, and its result must not be lost.
                return True
            raise

    def look(self) -> None:
        self._journal.commit()
        self.keep_up()
        if reason := self.reason_to_stop():
            raise Interrupted(reason)
