"""Acting and checking, with rounds and children."""

from dataclasses import dataclass, field

from toedac.domain.budget import Spend
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.commands.base import Intent
from toedac.domain.events import (
    AgentCured,
    ChildReturned,
)
from toedac.domain.failures import Failure
from toedac.domain.helpers import Usage
from toedac.domain.work import AttemptKey, Process, ServiceUp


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
    omissions: tuple[str, ...] = ()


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


class CheckTarget(Intent):
    target_version: int
    workspace: str
    results: dict[str, CheckResult]
    failures: dict[str, Failure] = field(default_factory=dict)
    protected_changes: tuple[str, ...] = ()
    cures: tuple[AgentCured, ...] = ()
    doubtful_changes: tuple[str, ...] = ()
    no_work: bool = False


class RecordServiceStop(Intent):
    step: str
    process: Process
