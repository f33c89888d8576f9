"""From a session's start to the plan."""

from dataclasses import field
from typing import Literal

from toedac.domain.checks import Attachment, CheckResult, Criterion
from toedac.domain.commands.base import Intent
from toedac.domain.events import (
    ReasonerCalled,
)
from toedac.domain.failures import Failure
from toedac.domain.forecast import Forecast
from toedac.domain.permissions import FixPermission
from toedac.domain.plan import Action, Probe
from toedac.domain.work import Process


class ProposeTarget(Intent):
    goal: str
    criteria: tuple[Criterion, ...]


class StartSession(Intent):
    runner: Process
    after: int
    """The latest session that the runner saw, and found ended or dead."""
    by_worker: bool = False


class SyncPermissions(Intent):
    in_force: tuple[FixPermission, ...]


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
    omissions: tuple[str, ...] = ()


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


class NoteFiles(Intent):
    workspace: str
