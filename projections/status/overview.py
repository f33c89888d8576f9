"""What `status` returns. A task and its descendants are one entry, in one of the lists."""

from typing import Literal

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.changes import ChangedFiles
from toedac.domain.state import Status

NeedKind = Literal[
    "dead_runner",
    "failed_undo",
    "request",
    "unproven",
    "doubtful",
    "answered",
    "failed",
    "no_worker",
    "not_started",
    "paused",
]
"""In the order in which they are listed."""


class Glance(Model):
    """A task and its descendants, in brief."""

    task: str
    """The id of the task at the top."""
    why: str
    """How it stands, in one line for people."""
    goal: str
    """What it is for."""
    project: str
    """Its project."""
    thread: str
    """Its thread."""
    status: Status
    """As `list` has it."""
    at: AwareDatetime
    """When it ended, or else its last event's time."""
    command: bool
    """Whether it is a command of `exec`."""
    changes: ChangedFiles | None
    """The files that it has changed; null in a session, or if they were not recorded."""


class Need(Glance):
    """A task that gets no further without its owner, or whose end they should hear of."""

    kind: NeedKind
    """What is the matter."""
    next: str
    """A command that moves it on or dismisses it."""
    request: str | None
    """The request that `next` answers."""
    resumes: str | None
    """The task that `next` resumes or submits."""


class Overview(Model):
    """What needs the owner, what is at work, and what has ended."""

    needs_you: list[Need]
    """By kind, and the latest first. However old they are."""
    running: list[Glance]
    """At work, asleep, or waiting for a worker that is there; the latest first."""
    finished: list[Glance]
    """The others that have ended in the time that was asked for; the latest first."""


class Dismissal(Model):
    """What came of dismissing one task."""

    task: str
    """The task at the top of its family."""
    kind: str
    """The kind of need that is no longer shown."""
    new: bool
    """False if it had been dismissed already."""
