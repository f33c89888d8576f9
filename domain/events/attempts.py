"""Act and Check, and rounds of them."""

from typing import Literal

from pydantic import Field

from toedac.domain.base import Digest
from toedac.domain.budget import Spend
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.events.base import Blobs, Event, cited
from toedac.domain.failures import Failure
from toedac.domain.helpers import Usage
from toedac.domain.work import AttemptKey, Process, ServiceUp


class AttemptStarted(Event, name="act.started", phase="act", version=2):
    """The intent to run an action, committed before it has any effect."""

    key: AttemptKey
    """Which attempt."""
    command: str
    """The command or function."""
    instead: bool = False
    """Whether a fix stands in for the action."""
    process: Process | None = None
    """The command's process, still held; absent for a function."""
    provable: bool = False
    """Whether `expect` failed just before, so that its passing would show the effect."""
    prompt: Digest | None = None
    """What a coding agent is told."""
    child: str | None = None
    """The child task that does the work."""
    share: Spend | None = None
    """The budget that is reserved for the child, or for the agent's turn."""
    files: str | None = None
    """A digest of the workspace before an agent's turn."""
    fallback: int | None = None
    """Set if a fallback takes the turn: 1 for the agent's own, 2 for that one's, and so on."""

    def blobs(self) -> Blobs:
        if self.prompt:
            yield f"{self.key.action}, round {self.key.round}: prompt", self.prompt


class AttemptFinished(Event, name="act.finished", phase="act", version=2):
    """An attempt ended, or a service came up."""

    key: AttemptKey
    """Which attempt."""
    ok: bool
    """Whether it ended well enough to be checked."""
    exit_code: int | None = None
    """Absent for a function, a timeout or a service that is still up."""
    seconds: float
    """How long it took."""
    log: Digest | None = None
    """What it printed."""
    outputs: dict[str, str] = Field(default_factory=dict)
    """Its declared outputs; they become variables once it passes its check."""
    usage: Usage | None = None
    """What a coding agent's turn cost."""
    conversation: str | None = None
    """The agent's conversation; empty if it has lost it."""
    said: str | None = None
    """The agent's last words, which are trace and never evidence."""
    up: ServiceUp | None = None
    """For a service."""

    def blobs(self) -> Blobs:
        attempt = f"{self.key.action}, attempt {self.key.number}"
        if self.log:
            yield f"{attempt}: output", self.log
        if self.up:
            yield f"{attempt}: the workspace when it came up", self.up.files


class EffectLost(Event, name="act.lost"):
    """An attempt or a fix was cut short, so its outcome is unknown."""

    step: str
    """The step, as kind:id."""
    cause: str
    """What cut it short."""
    log: Digest | None = None
    """What it had printed."""
    usage: Usage | None = None
    """What a coding agent's turn cost."""
    conversation: str | None = None
    """The agent's conversation; empty if it has lost it."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"{self.step}, cut short: output", self.log


class ServiceDown(Event, name="act.service_down", version=2):
    """A service must start again: it is no longer up, or it is older than an edit."""

    action: str
    """The action's id."""
    edited: tuple[str, ...] = ()
    """The files that have changed under it, if it is still up."""


class ServiceStopped(Event, name="act.service_stopped"):
    """The owner ended a service, or what a command had left in the background."""

    step: str
    """The step that started it, as kind:id."""
    process: Process
    """That command's process."""


class ActionChecked(Event, name="check.action", phase="check", version=2):
    """Did the action do what it asserted?"""

    key: AttemptKey
    """Which attempt."""
    passed: bool
    """Whether every `expect` was met, and its metric could be measured."""
    results: tuple[CheckResult, ...] = ()
    """One for each `expect`."""
    artifacts: tuple[Attachment, ...] = ()
    """The files that it produced."""
    omissions: tuple[str, ...] = ()
    """Which of its artifacts are missing or not stored whole, and why."""
    after_crash: bool = False
    """Whether these checks alone show that a lost attempt had its effect."""
    broken_turn: bool | None = None
    """Set if an agent's turn failed or was cut short, and its work counts all the same."""

    def blobs(self) -> Blobs:
        for result in self.results:
            yield from cited(f"{self.key.action}, attempt {self.key.number}, expect", result)
        yield from ((f"artifact: {item.name}", item.hash) for item in self.artifacts)


class Surveyed(Event, name="check.survey", version=2):
    """The criteria were checked to see where the work stands. This proves nothing."""

    baseline: bool
    """Whether it was before any reasoner or agent had worked."""
    results: dict[str, CheckResult]
    """By criterion id."""
    failures: dict[str, Failure] = Field(default_factory=dict)
    """How those that are not met failed, if a reasoner or an agent is to be told."""

    @property
    def workspace(self) -> str | None:
        """The checkpoint that its failures share."""
        return next((failure.workspace for failure in self.failures.values()), None)

    def blobs(self) -> Blobs:
        for criterion, result in self.results.items():
            yield from cited(f"survey of {criterion}", result)
        if self.workspace:
            yield "workspace at the survey", self.workspace


class TargetChecked(Event, name="check.target", phase="check", version=2):
    """Is the target met?"""

    target_version: int
    """The version that was checked."""
    workspace: Digest
    """The manifest of the workspace on which the evidence was taken."""
    results: dict[str, CheckResult]
    """By criterion id."""
    protected_changes: tuple[str, ...] = ()
    """Protected files that were changed, added or deleted."""
    doubtful_changes: tuple[str, ...] = ()
    """Changed files that may be part of a check. They do not stand in the way of completion."""
    no_work: bool = False
    """Set if a follow-up has no criterion of its own and has changed no file."""

    def blobs(self) -> Blobs:
        for criterion, result in self.results.items():
            yield from cited(f"criterion {criterion}", result)
        yield "workspace at the target check", self.workspace


class Measured(Event, name="check.measured", phase="check"):
    """A round's metric was taken, and the stop policy applied."""

    action: str | None = None
    """The action that repeats; absent if the whole plan does."""
    round: int
    """The round that ended."""
    value: float
    """The metric."""
    verdict: Literal["continue", "plateau", "met"]
    """Whether another round is worth it."""
    result: CheckResult
    """The measurement."""

    def blobs(self) -> Blobs:
        return cited(f"metric, round {self.round}", self.result)


class RoundStarted(Event, name="decide.round", phase="decide"):
    """Finished work is to be done again: for the stop policy, or as an agent's next turn."""

    action: str | None = None
    """The action that repeats; absent if the whole plan does."""
    round: int
    """The new round's number."""
