"""How sessions and tasks begin to run, rest and end."""

from typing import Literal

from pydantic import AwareDatetime

from toedac.domain.base import Digest
from toedac.domain.budget import Spend
from toedac.domain.changes import Closing
from toedac.domain.events.base import Blobs, Event
from toedac.domain.failures import Impasse
from toedac.domain.work import Process, UndoLeft


class SessionStarted(Event, name="session.started"):
    """A runner took the task. Older sessions can record nothing more."""

    epoch: int
    """The session's number, from 1."""
    runner: Process
    """The process that drives the task."""
    takeover: bool
    """Whether the session before it never ended."""


class Submitted(Event, name="task.submitted"):
    """The owner left the task to workers."""

    queue: str
    """The queue that they serve."""


class PauseRequested(Event, name="task.pause_requested"):
    """The owner asked the runner to stop for now."""


class Slept(Event, name="task.slept"):
    """The task waits for a rate limit to reset. That is no running time."""

    until: AwareDatetime
    """The reset."""


class Woke(Event, name="task.woke"):
    """The wait is over."""


class ClockJumped(Event, name="clock.jumped"):
    """The runner's machine slept, or its clock was set. That is no running time."""

    by: float
    """How many seconds further the events' times have moved than the running time."""
    seconds: float
    """The task's running time so far."""


class Stopping(Event, name="task.stopping", version=2):
    """The task will fail or be cancelled, once its started actions are undone."""

    status: Literal["failed", "cancelled"]
    """How it will end."""
    reason: str
    """Why, as a stable word."""
    detail: str
    """Why, for people."""
    impasse: Impasse | None = None
    """What was weighed, if a failure ended a task that never waits."""


class UndoStarted(Event, name="undo.started"):
    """The intent to run an action's undo command."""

    action: str
    """The action's id."""
    command: str
    """The command."""
    process: Process
    """Its process, still held."""


class UndoFinished(Event, name="undo.finished", version=2):
    """An undo command ended, or was left to the owner."""

    action: str
    """The action's id."""
    exit_code: int | None = None
    """Absent if it timed out or was left."""
    log: Digest | None = None
    """What it printed."""
    left: UndoLeft | None = None
    """It is "owed" if it could not start; "unknown" if it was cut off and may not be repeated."""
    cause: str | None = None
    """Why it could not start."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"undo of {self.action}: output", self.log


class Suspended(Event, name="task.suspended", version=2):
    """The session ended, and the task can be resumed."""

    status: Literal["pending", "sleeping", "paused", "needs_input", "insufficient_evidence"]
    """What it waits for."""
    reason: str
    """Why, as a stable word."""
    until: AwareDatetime | None = None
    """When a worker is to wake it."""
    missing: tuple[str, ...] = ()
    """With insufficient evidence, the criteria that are not proven."""
    seconds: float
    """The task's running time so far."""
    spent: Spend = Spend()
    """What else it has spent."""
    files: Closing | None = None
    """The workspace as it is left, if the session could have changed it."""

    def blobs(self) -> Blobs:
        if self.files:
            yield "workspace at the session's end", self.files.checkpoint


class Ended(Event, name="task.ended", version=2):
    """The task is over for good."""

    status: Literal["completed", "failed", "cancelled"]
    """How it ended."""
    reason: str
    """Why, as a stable word."""
    seconds: float
    """The task's running time."""
    spent: Spend = Spend()
    """What else it spent."""
    files: Closing | None = None
    """The workspace as it is left, if the session could have changed it."""

    def blobs(self) -> Blobs:
        if self.files:
            yield "workspace at the end", self.files.checkpoint
