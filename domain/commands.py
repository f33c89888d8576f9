"""What can be asked of a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from threading import Lock
from typing import Literal, Self, dataclass_transform

from toedac.domain.attached import Presence
from toedac.domain.budget import Spend
from toedac.domain.changes import Closing
from toedac.domain.checks import Attachment, CheckResult, Criterion
from toedac.domain.events import (
    AgentCured,
    ChildReturned,
    EvidencePurged,
    FixLearnt,
    Forked,
    ReasonerCalled,
)
from toedac.domain.failures import Candidate, Failure, Impasse, Lookup, Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.grant import Grant
from toedac.domain.helpers import Usage
from toedac.domain.heritage import Heritage
from toedac.domain.permissions import FixPermission
from toedac.domain.plan import Action, Probe
from toedac.domain.requests import Answer, Request
from toedac.domain.spec import TaskSpec, Written
from toedac.domain.work import Actor, AttemptKey, Process, ServiceUp
from toedac.domain.worktree import Worktree

_MADE: set[type] = set()
_MAKING = Lock()


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Intent:
    """What is asked. Each kind is a frozen dataclass, which is made when it is first used."""

    def __new__(cls, *values: object, **named: object) -> Self:
        if cls not in _MADE:  # To make them all would take a tenth of a command's time.
            with _MAKING:
                for kind in reversed(cls.__mro__[:-2]):
                    _MADE.add(kind if kind in _MADE else dataclass(frozen=True)(kind))
        return super().__new__(cls)


@dataclass(frozen=True)
class Command:
    """An intent, with who asks and when."""

    id: str
    at: datetime
    actor: Actor
    intent: Intent
    epoch: int | None = None
    """The session of the runner that issues it."""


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


class ProposeTarget(Intent):
    goal: str
    criteria: tuple[Criterion, ...]


class StartSession(Intent):
    runner: Process
    after: int
    """The latest session that the runner saw, and found ended or dead."""
    by_worker: bool = False


class Submit(Intent):
    queue: str


class AnswerRequest(Intent):
    request: str
    answer: Answer


class GivePermission(Intent):
    permission: FixPermission


class SyncPermissions(Intent):
    in_force: tuple[FixPermission, ...]


class TeachFix(Intent):
    """The owner's fix for the criteria on which the task has stopped."""

    fix: Remedy


class LearnFix(Intent):
    lesson: FixLearnt


class Cancel(Intent):
    pass


class FixTarget(Intent):
    workspace: str
    references: tuple[Attachment, ...] = ()
    checkers: tuple[str, ...] = ()
    originals: str | None = None
    watched: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    essences: dict[str, str] = field(default_factory=dict)
    commit: str | None = None
    branch: str | None = None


class FailPhase(Intent):
    """Target, Observe, Estimate, planning or the plan's measurement failed."""

    step: str
    failure: Failure


class RecordCall(Intent):
    call: ReasonerCalled


class ChooseProbes(Intent):
    probes: tuple[Probe, ...]


class Survey(Intent):
    results: dict[str, CheckResult]
    failures: dict[str, Failure] = field(default_factory=dict)


class RecordProbe(Intent):
    probe: str
    result: CheckResult
    failure: Failure | None = None


class FinishObserving(Intent):
    pass


class RecordEstimate(Intent):
    forecast: Forecast
    risks: tuple[str, ...] = ()
    verdict: Literal["go", "observe", "ask"] = "go"
    question: str | None = None


class AdoptPlan(Intent):
    proposal: tuple[Action, ...] | None = None
    """A reasoner's actions; None adopts the file's."""
    criteria: tuple[Criterion, ...] | None = None


class Replan(Intent):
    step: str


class Measure(Intent):
    action: str | None
    value: float
    result: CheckResult


class StartRound(Intent):
    action: str | None


class ContinueChild(Intent):
    action: str
    share: Spend


class ReturnChild(Intent):
    result: ChildReturned


class AwaitChild(Intent):
    action: str
    reason: str


class RetryChild(Intent):
    request: str


class Allot(Intent):
    time: float


class RecordNotice(Intent):
    request: str
    error: str | None = None


class RecordStopNotice(Intent):
    ending: int
    error: str | None = None


class Sleep(Intent):
    until: datetime


class Wake(Intent):
    pass


class StartAttempt(Intent):
    key: AttemptKey
    process: Process | None = None
    provable: bool = False
    prompt: str | None = None
    child: str | None = None
    share: Spend | None = None
    files: str | None = None
    fallback: int | None = None


@dataclass(frozen=True)
class Turn:
    """What a coding agent reported."""

    usage: Usage | None = None
    conversation: str | None = None
    said: str | None = None


class FinishAttempt(Intent):
    key: AttemptKey
    seconds: float
    exit_code: int | None = None
    log: str | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None
    turn: Turn = field(default_factory=Turn)
    up: ServiceUp | None = None


class CheckAction(Intent):
    key: AttemptKey
    results: tuple[CheckResult, ...] = ()
    artifacts: tuple[Attachment, ...] = ()
    failure: Failure | None = None


class PassTurn(CheckAction):
    """An agent's turn that failed or was cut short counts as taken."""


class LoseEffect(Intent):
    step: str
    cause: str
    log: str | None = None
    turn: Turn = field(default_factory=Turn)


class ReportServiceDown(Intent):
    action: str
    edited: tuple[str, ...] = ()


class RecordServiceStop(Intent):
    step: str
    process: Process


class CheckTarget(Intent):
    target_version: int
    workspace: str
    results: dict[str, CheckResult]
    failures: dict[str, Failure] = field(default_factory=dict)
    protected_changes: tuple[str, ...] = ()
    cures: tuple[AgentCured, ...] = ()
    doubtful_changes: tuple[str, ...] = ()
    no_work: bool = False


class Choose(Intent):
    step: str
    policy: str
    lookup: Lookup
    chosen: Candidate
    others: tuple[Candidate, ...] = ()
    delay: float = 0.0
    request: Request | None = None
    """The question, if the choice is to ask."""
    until: datetime | None = None


class GiveUp(Intent):
    step: str
    impasse: Impasse | None = None


class StartFix(Intent):
    step: str
    process: Process


class FinishFix(Intent):
    step: str
    seconds: float
    exit_code: int | None
    log: str | None = None
    failure: Failure | None = None


class Ask(Intent):
    """A question that is no failure: an approval, an acceptance, or more budget."""

    request: Request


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


class NoteFiles(Intent):
    workspace: str


class Revert(Intent):
    reverted: tuple[str, ...]
    unchanged: tuple[str, ...]
    refused: tuple[str, ...]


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
