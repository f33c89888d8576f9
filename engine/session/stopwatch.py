"""A session's running time by the monotonic clock, which stands still while the machine sleeps."""

import time
from datetime import datetime

from toedac.domain.state import TaskState

_TOLERANCE = 1.0


class Stopwatch:
    """Replay counts running time from the events' times. This notices when those mislead."""

    def __init__(self) -> None:
        self._zero: float | None = None

    def follow(self, state: TaskState) -> None:
        """After each of a runner's own commands."""
        if not state.clock_runs:
            self._zero = None
        elif self._zero is None:
            self._zero = time.monotonic() - state.seconds

    def correction(self, state: TaskState, now: datetime) -> float | None:
        """The true running time, if an event at that moment would give another."""
        if (zero := self._zero) is None or not state.clock_runs:
            return None
        measured, counted = time.monotonic() - zero, state.seconds_at(max(now, state.at))
        return round(measured, 6) if abs(measured - counted) > _TOLERANCE else None
