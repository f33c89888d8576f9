"""What can be asked of a task."""

from dataclasses import dataclass, field
from datetime import datetime

from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.failures import Candidate, Failure, Lookup
from toedac.domain.forecast import Forecast
from toedac.domain.requests import Answer, Request
from toedac.domain.spec import TaskSpec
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


@dataclass(frozen=True)
class StartSession(Intent):
    runner: Process
    after: int
    """The latest session that the runner saw, and found ended or dead."""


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


@dataclass(frozen=True)
class FailTarget(Intent):
    failure: Failure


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


@dataclass(frozen=True)
class AdoptPlan(Intent):
    pass


@dataclass(frozen=True)
class StartAttempt(Intent):
    key: AttemptKey
    process: Process | None = None
    provable: bool = False


@dataclass(frozen=True)
class FinishAttempt(Intent):
    key: AttemptKey
    seconds: float
    exit_code: int | None = None
    log: str | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None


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


@dataclass(frozen=True)
class GiveUp(Intent):
    step: str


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
    """A question that is no failure: more time, or a second start of a `once` action."""

    request: Request


@dataclass(frozen=True)
class Fail(Intent):
    reason: str
    detail: str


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


@dataclass(frozen=True)
class FinishStopping(Intent):
    pass
