"""What is asked of a task from outside its sessions, mostly by its owner."""

from collections.abc import Mapping
from dataclasses import field

from toedac.domain.attached import Presence
from toedac.domain.commands.base import Intent
from toedac.domain.events import (
    EvidencePurged,
    FixLearnt,
    Forked,
)
from toedac.domain.failures import Remedy
from toedac.domain.grant import Grant
from toedac.domain.heritage import Heritage
from toedac.domain.permissions import FixPermission
from toedac.domain.requests import Answer
from toedac.domain.spec import TaskSpec, Written
from toedac.domain.worktree import Worktree


class CreateTask(Intent):
    task: str
    thread: str
    project: str
    workspace: str
    spec: TaskSpec
    source: str | None = None
    library: Mapping[str, Written] = field(default_factory=dict)
    overrides: tuple[str, ...] = ()
    heritage: Heritage | None = None
    parent: str | None = None
    ceilings: tuple[Grant, ...] = ()
    suspects: Mapping[str, str] = field(default_factory=dict)
    predecessor: str | None = None
    origin: str | None = None
    worktree: Worktree | None = None
    attached: Presence | None = None
    label: str | None = None


class Fork(Intent):
    inheritance: Forked


class NoteStartInFork(Intent):
    action: str
    fork: str


class Purge(Intent):
    purged: EvidencePurged


class Amend(Intent):
    spec: TaskSpec
    library: Mapping[str, Written] = field(default_factory=dict)
    source: str | None = None
    heritage: Heritage | None = None


class Note(Intent):
    text: str


class Dismiss(Intent):
    need: str


class RequestPause(Intent):
    pass


class Submit(Intent):
    queue: str


class AnswerRequest(Intent):
    request: str
    answer: Answer


class GivePermission(Intent):
    permission: FixPermission


class TeachFix(Intent):
    """The owner's fix for the criteria on which the task has stopped."""

    fix: Remedy


class LearnFix(Intent):
    lesson: FixLearnt


class Cancel(Intent):
    pass


class RetryChild(Intent):
    request: str


class Allot(Intent):
    time: float


class Revert(Intent):
    reverted: tuple[str, ...]
    unchanged: tuple[str, ...]
    refused: tuple[str, ...]
