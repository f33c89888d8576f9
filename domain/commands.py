"""What can be asked of a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from toedac.domain.budget import Spend
from toedac.domain.checks import Attachment, CheckResult, Criterion
from toedac.domain.events import ChildReturned, EvidencePurged, Forked, ReasonerCalled
from toedac.domain.failures import Candidate, Failure, Impasse, Lookup
from toedac.domain.forecast import Forecast
from toedac.domain.grant import Grant
from toedac.domain.helpers import Usage
from toedac.domain.plan import Action, Probe
from toedac.domain.requests import Answer, Request
from toedac.domain.spec import TaskSpec, Written
from toedac.domain.work import Actor, AttemptKey, Process


@dataclass(frozen=True)
class Intent:
    """What is asked."""


@dataclass(frozen=True)
class Command:
    """An intent, with who asks and when."""

    id: str
    at: datetime
    actor: Actor
    intent: Intent
    epoch: int | None = None
    """The session of the runner that issues it."""


@dataclass(frozen=True)
class CreateTask(Intent):
    task: str
    thread: str
    project: str
    workspace: str
    spec: TaskSpec
    source: str | None = None
    library: Mapping[str, Written] = field(default_factory=dict)
    overrides: tuple[str, ...] = ()
    parent: str | None = None
    ceilings: tuple[Grant, ...] = ()
    suspects: Mapping[str, str] = field(default_factory=dict)
    predecessor: str | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Fork(Intent):
    inheritance: Forked


@dataclass(frozen=True)
class NoteStartInFork(Intent):
    action: str
    fork: str


@dataclass(frozen=True)
class Purge(Intent):
    purged: EvidencePurged


@dataclass(frozen=True)
class Amend(Intent):
    spec: TaskSpec
    library: Mapping[str, Written] = field(default_factory=dict)
    source: str | None = None


@dataclass(frozen=True)
class Note(Intent):
    text: str


@dataclass(frozen=True)
class RequestPause(Intent):
    pass


@dataclass(frozen=True)
class ProposeTarget(Intent):
    goal: str
    criteria: tuple[Criterion, ...]


@dataclass(frozen=True)
class StartSession(Intent):
    runner: Process
    after: int
    """The latest session that the runner saw, and found ended or dead."""
    by_worker: bool = False


@dataclass(frozen=True)
class Submit(Intent):
    queue: str


@dataclass(frozen=True)
class AnswerRequest(Intent):
    request: str
    answer: Answer


@dataclass(frozen=True)
class Cancel(Intent):
    pass


@dataclass(frozen=True)
class FixTarget(Intent):
    workspace: str
    references: tuple[Attachment, ...] = ()
    checkers: tuple[str, ...] = ()
    originals: str | None = None


@dataclass(frozen=True)
class FailPhase(Intent):
    """Target, Observe, Estimate, planning or the plan's measurement failed."""

    step: str
    failure: Failure


@dataclass(frozen=True)
class RecordCall(Intent):
    call: ReasonerCalled


@dataclass(frozen=True)
class ChooseProbes(Intent):
    probes: tuple[Probe, ...]


@dataclass(frozen=True)
class Survey(Intent):
    results: dict[str, CheckResult]


@dataclass(frozen=True)
class RecordProbe(Intent):
    probe: str
    result: CheckResult
    failure: Failure | None = None


@dataclass(frozen=True)
class FinishObserving(Intent):
    pass


@dataclass(frozen=True)
class RecordEstimate(Intent):
    forecast: Forecast
    risks: tuple[str, ...] = ()
    verdict: Literal["go", "observe", "ask"] = "go"
    question: str | None = None


@dataclass(frozen=True)
class AdoptPlan(Intent):
    proposal: tuple[Action, ...] | None = None
    """A reasoner's actions; None adopts the file's."""
    criteria: tuple[Criterion, ...] | None = None


@dataclass(frozen=True)
class Replan(Intent):
    step: str


@dataclass(frozen=True)
class Measure(Intent):
    action: str | None
    value: float
    result: CheckResult


@dataclass(frozen=True)
class StartRound(Intent):
    action: str | None


@dataclass(frozen=True)
class ContinueChild(Intent):
    action: str
    share: Spend


@dataclass(frozen=True)
class ReturnChild(Intent):
    result: ChildReturned


@dataclass(frozen=True)
class AwaitChild(Intent):
    action: str
    reason: str


@dataclass(frozen=True)
class RetryChild(Intent):
    request: str


@dataclass(frozen=True)
class Allot(Intent):
    time: float


@dataclass(frozen=True)
class RecordNotice(Intent):
    request: str
    error: str | None = None


@dataclass(frozen=True)
class Sleep(Intent):
    until: datetime


@dataclass(frozen=True)
class Wake(Intent):
    pass


@dataclass(frozen=True)
class StartAttempt(Intent):
    key: AttemptKey
    process: Process | None = None
    provable: bool = False
    prompt: str | None = None
    child: str | None = None
    share: Spend | None = None


@dataclass(frozen=True)
class Turn:
    """What a coding agent reported."""

    usage: Usage | None = None
    conversation: str | None = None
    said: str | None = None


@dataclass(frozen=True)
class FinishAttempt(Intent):
    key: AttemptKey
    seconds: float
    exit_code: int | None = None
    log: str | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None
    turn: Turn = field(default_factory=Turn)


@dataclass(frozen=True)
class CheckAction(Intent):
    key: AttemptKey
    results: tuple[CheckResult, ...] = ()
    artifacts: tuple[Attachment, ...] = ()
    failure: Failure | None = None


@dataclass(frozen=True)
class LoseEffect(Intent):
    step: str
    cause: str
    log: str | None = None
    turn: Turn = field(default_factory=Turn)


@dataclass(frozen=True)
class ReportServiceDown(Intent):
    action: str


@dataclass(frozen=True)
class CheckTarget(Intent):
    target_version: int
    workspace: str
    results: dict[str, CheckResult]
    failures: dict[str, Failure] = field(default_factory=dict)
    protected_changes: tuple[str, ...] = ()


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class GiveUp(Intent):
    step: str
    impasse: Impasse | None = None


@dataclass(frozen=True)
class StartFix(Intent):
    step: str
    process: Process


@dataclass(frozen=True)
class FinishFix(Intent):
    step: str
    seconds: float
    exit_code: int | None
    log: str | None = None
    failure: Failure | None = None


@dataclass(frozen=True)
class Ask(Intent):
    """A question that is no failure: an approval, an acceptance, or more budget."""

    request: Request


@dataclass(frozen=True)
class Fail(Intent):
    reason: str
    detail: str
    impasse: Impasse | None = None


@dataclass(frozen=True)
class StartUndo(Intent):
    action: str
    process: Process


@dataclass(frozen=True)
class FinishUndo(Intent):
    action: str
    exit_code: int | None
    log: str | None = None


@dataclass(frozen=True)
class Complete(Intent):
    pass


@dataclass(frozen=True)
class LeaveUnproven(Intent):
    pass


@dataclass(frozen=True)
class Wait(Intent):
    requests: tuple[str, ...]
    """The open requests as the runner saw them."""


@dataclass(frozen=True)
class Pause(Intent):
    reason: str = "interrupted"
    status: Literal["paused", "pending", "sleeping"] = "paused"
    """With the last two, a worker leaves the task to its queue."""
    until: datetime | None = None


@dataclass(frozen=True)
class FinishStopping(Intent):
    pass
