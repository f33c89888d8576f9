"""Everything that can happen. A name, once stored, keeps its meaning for ever.

To change an event's shape, raise its ``schema_version`` and extend its ``upcast``.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from toedac.domain.base import Digest, Model
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.failures import Failure, Handling, Outcome, Remedy, Strategy
from toedac.domain.forecast import Forecast
from toedac.domain.phases import Phase, phase_of
from toedac.domain.requests import Answer, Request
from toedac.domain.spec import TaskSpec
from toedac.domain.work import AttemptKey, Process

EVENTS: dict[str, type["Event"]] = {}
Blobs = Iterator[tuple[str, str]]


class Event(Model):
    name: ClassVar[str]
    schema_version: ClassVar[int] = 1
    belongs_to: ClassVar[Phase | None] = None

    def __init_subclass__(cls, name: str, phase: Phase | None = None) -> None:
        super().__init_subclass__()
        cls.name, cls.belongs_to = name, phase
        EVENTS[name] = cls

    @classmethod
    def upcast(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Reshape the data of schema ``version`` into that of the next one."""
        raise ValueError(f"{cls.name} has no schema version {version}")

    def moves_to(self) -> Phase | None:
        """The phase that this event puts the task in; None leaves it where it is."""
        return self.belongs_to

    def blobs(self) -> Blobs:
        """A label and a hash for each blob that this event refers to."""
        yield from ()


def _evidence(label: str, result: CheckResult) -> Blobs:
    return ((f"{label}: {item.name}", item.hash) for item in result.evidence)


class ThreadOpened(Event, name="thread.opened"):
    """A line of work began."""

    title: str
    """The first task's goal."""
    project: str
    """The first task's project."""


class TaskJoined(Event, name="thread.task_joined"):
    """A task became part of the thread."""

    task: str
    """Its id."""


class TaskCreated(Event, name="task.created", phase="target"):
    """The owner authorised a task. Its file is frozen from here on."""

    thread: str
    """The thread it belongs to."""
    parent: str | None = None
    """The task that it works for."""
    project: str
    """The project it belongs to."""
    workspace: str
    """The folder in which its commands run."""
    source: str | None = None
    """The task file's path."""
    spec: TaskSpec
    """The task, with defaults and command-line settings applied."""


class SessionStarted(Event, name="session.started"):
    """A runner took the task. Older sessions can record nothing more."""

    epoch: int
    """The session's number, from 1."""
    runner: Process
    """The process that drives the task."""
    takeover: bool
    """Whether the session before it never ended."""


class TargetFixed(Event, name="target.fixed", phase="target"):
    """Success is defined, and the workspace's starting state is known."""

    target_version: int
    """Evidence counts only for the version on which it was taken."""
    criteria: tuple[str, ...]
    """The ids of what must be proven."""
    workspace: Digest
    """The manifest against which protected files are compared."""
    references: tuple[Attachment, ...] = ()
    """The reference files as they were."""

    def blobs(self) -> Blobs:
        yield "workspace at the start", self.workspace
        yield from ((f"reference: {item.name}", item.hash) for item in self.references)


class Probed(Event, name="observe.probed", phase="observe"):
    """A probe ran."""

    probe: str
    """Its id."""
    result: CheckResult
    """What it found."""

    def blobs(self) -> Blobs:
        return _evidence(f"probe {self.probe}", self.result)


class Observed(Event, name="observe.finished", phase="observe"):
    """All the facts are in."""

    probes: int
    """How many probes there were."""


class Estimated(Event, name="estimate.made", phase="estimate"):
    """The task was weighed against experience."""

    verdict: Literal["go"]
    """What should happen next."""
    risks: tuple[str, ...] = ()
    """What the owner may want to know."""
    forecast: Forecast
    """How similar tasks went."""


class Planned(Event, name="decide.planned", phase="decide"):
    """An action graph was adopted."""

    plan_version: int
    """Counts plans from 1."""
    source: Literal["file"]
    """Where the actions are written."""
    actions: int
    """How many there are."""


class HandlingStarted(Event, name="decide.chose", phase="decide"):
    """A way to recover was chosen."""

    handling: Handling
    """The choice, and what it rested on."""


class GaveUp(Event, name="decide.gave_up", phase="decide"):
    """Nothing is left to try for a step."""

    step: str
    """The step, as kind:id."""


class AttemptStarted(Event, name="act.started", phase="act"):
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


class AttemptFinished(Event, name="act.finished", phase="act"):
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

    def blobs(self) -> Blobs:
        if self.log:
            yield f"{self.key.action}, attempt {self.key.number}: output", self.log


class EffectLost(Event, name="act.lost"):
    """An attempt or a fix was cut short, so its outcome is unknown."""

    step: str
    """The step, as kind:id."""
    cause: str
    """What cut it short."""
    log: Digest | None = None
    """What it had printed."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"{self.step}, cut short: output", self.log


class ServiceDown(Event, name="act.service_down"):
    """A service that had started is no longer up, and must start again."""

    action: str
    """The action's id."""


class FixStarted(Event, name="fix.started"):
    """The intent to run a fix command."""

    step: str
    """The step that it repairs."""
    command: str
    """The command."""
    process: Process
    """Its process, still held."""

    def moves_to(self) -> Phase:
        return phase_of(self.step)


class FixFinished(Event, name="fix.finished"):
    """A fix command ended."""

    step: str
    """The step that it repairs."""
    exit_code: int | None = None
    """Absent after a timeout."""
    seconds: float
    """How long it took."""
    log: Digest | None = None
    """What it printed."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"fix for {self.step}: output", self.log


class ActionChecked(Event, name="check.action", phase="check"):
    """Did the action do what it asserted?"""

    key: AttemptKey
    """Which attempt."""
    passed: bool
    """Whether every `expect` was met."""
    results: tuple[CheckResult, ...] = ()
    """One for each `expect`."""
    artifacts: tuple[Attachment, ...] = ()
    """The files that it produced."""
    after_crash: bool = False
    """Whether these checks alone show that a lost attempt had its effect."""

    def blobs(self) -> Blobs:
        for result in self.results:
            yield from _evidence(f"{self.key.action}, attempt {self.key.number}, expect", result)
        yield from ((f"artifact: {item.name}", item.hash) for item in self.artifacts)


class TargetChecked(Event, name="check.target", phase="check"):
    """Is the target met?"""

    target_version: int
    """The version that was checked."""
    workspace: Digest
    """The manifest of the workspace on which the evidence was taken."""
    results: dict[str, CheckResult]
    """By criterion id."""
    protected_changes: tuple[str, ...] = ()
    """Protected files that were changed, added or deleted."""

    def blobs(self) -> Blobs:
        for criterion, result in self.results.items():
            yield from _evidence(f"criterion {criterion}", result)
        yield "workspace at the target check", self.workspace


class FailureRecorded(Event, name="failure.recorded"):
    """A step, or a fix for it, failed."""

    step: str
    """The step, as kind:id."""
    failure: Failure
    """What went wrong."""
    of_fix: bool = False
    """Whether the fix failed, which leaves the step's own failure as the one to handle."""

    def moves_to(self) -> Phase:
        return "check" if self.failure.phase == "check-fail" else phase_of(self.step)

    def blobs(self) -> Blobs:
        yield from ((f"failure of {self.step}", digest) for digest in self.failure.evidence)
        if self.failure.workspace:
            yield "workspace at the failure", self.failure.workspace


class HandlingFinished(Event, name="handling.finished"):
    """A try at recovering ended."""

    step: str
    """The step, as kind:id."""
    number: int
    """The handling's number."""
    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """The command that was tried, a person's included."""
    outcome: Outcome
    """How it ended; `changed` means that the step went on to fail in another way."""
    seconds: float
    """The running time that it cost."""


class RequestOpened(Event, name="request.opened"):
    """A person was asked."""

    request: Request
    """The question."""


class RequestAnswered(Event, name="request.answered"):
    """A person answered."""

    request: str
    """The request's id."""
    step: str | None = None
    """The step that waited."""
    answer: Answer
    """What they said."""


class RequestWithdrawn(Event, name="request.withdrawn"):
    """A question no longer needs an answer."""

    request: str
    """The request's id."""


class Stopping(Event, name="task.stopping"):
    """The task will fail or be cancelled, once its started actions are undone."""

    status: Literal["failed", "cancelled"]
    """How it will end."""
    reason: str
    """Why, as a stable word."""
    detail: str
    """Why, for people."""


class UndoStarted(Event, name="undo.started"):
    """The intent to run an action's undo command."""

    action: str
    """The action's id."""
    command: str
    """The command."""
    process: Process
    """Its process, still held."""


class UndoFinished(Event, name="undo.finished"):
    """An undo command ended."""

    action: str
    """The action's id."""
    exit_code: int | None = None
    """Absent if it timed out or could not start."""
    log: Digest | None = None
    """What it printed."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"undo of {self.action}: output", self.log


class Suspended(Event, name="task.suspended"):
    """The session ended, and the task can be resumed."""

    status: Literal["paused", "needs_input", "insufficient_evidence"]
    """What it waits for."""
    reason: str
    """Why, as a stable word."""
    missing: tuple[str, ...] = ()
    """With insufficient evidence, the criteria that are not proven."""
    seconds: float
    """The task's running time so far."""


class Ended(Event, name="task.ended"):
    """The task is over for good."""

    status: Literal["completed", "failed", "cancelled"]
    """How it ended."""
    reason: str
    """Why, as a stable word."""
    seconds: float
    """The task's running time."""
