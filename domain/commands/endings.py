"""Stopping a task, and ending a session."""

from dataclasses import field
from datetime import datetime
from typing import Literal

from toedac.domain.changes import Closing
from toedac.domain.commands.base import Intent
from toedac.domain.failures import Impasse
from toedac.domain.work import Process, UndoLeft


class RecordStopNotice(Intent):
    ending: int
    error: str | None = None


class CorrectClock(Intent):
    seconds: float
    """The running time, as the runner has measured it."""


class Fail(Intent):
    reason: str
    detail: str
    impasse: Impasse | None = None


class StartUndo(Intent):
    action: str
    process: Process


class FinishUndo(Intent):
    action: str
    exit_code: int | None
    log: str | None = None
    left: UndoLeft | None = None
    cause: str | None = None


class StartLateUndo(StartUndo):
    after: int
    """The event that left it undone, as the owner saw things."""
    again: bool
    """Whether the owner wants it run though it has been started before."""


class FinishLateUndo(FinishUndo):
    pass


class EndSession(Intent):
    files: Closing | None = field(default=None, kw_only=True)


class Complete(EndSession):
    pass


class LeaveUnproven(EndSession):
    pass


class Wait(EndSession):
    requests: tuple[str, ...]
    """The open requests as the runner saw them."""


class Pause(EndSession):
    reason: str = "interrupted"
    status: Literal["paused", "pending", "sleeping"] = "paused"
    """With the last two, a worker leaves the task to its queue."""
    until: datetime | None = None


class FinishStopping(EndSession):
    pass
