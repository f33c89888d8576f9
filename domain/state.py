"""What is known about a task after some of its events. It grows with the plan, not with history."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from toedac.domain.base import Model
from toedac.domain.events import AttemptFinished, AttemptStarted, Stopping, TargetChecked
from toedac.domain.failures import Failure, Outcome, Remedy, Strategy
from toedac.domain.frozenmap import FrozenMap
from toedac.domain.phases import Phase, kind_of, name_of, step_for
from toedac.domain.plan import Action, Fix
from toedac.domain.requests import Request
from toedac.domain.spec import Budget, TaskSpec
from toedac.domain.work import AttemptKey, Process

Status = Literal[
    "pending",
    "running",
    "paused",
    "needs_input",
    "insufficient_evidence",
    "completed",
    "failed",
    "cancelled",
]
FINAL = ("completed", "failed", "cancelled")
StepStatus = Literal["pending", "running", "succeeded", "failed", "unknown", "skipped"]


class Progress(Model):
    """How far one step has come."""

    status: StepStatus = "pending"
    """Where it stands."""
    attempts: int = 0
    """Its starts, and the fix commands that failed."""
    first_start: int | None = None
    """The version at which it first started; undo runs in the reverse order of these."""
    service: Process | None = None
    """The process of a service that was started."""
    request: str | None = None
    """The open request that it waits for."""
    undone: bool = False
    """Whether its undo command has run."""

    @property
    def done(self) -> bool:
        return self.status in ("succeeded", "skipped")


class Attempt(Model):
    """An attempt that is not yet settled."""

    started: AttemptStarted
    """Its intent."""
    finished: AttemptFinished | None = None
    """Its result, while the check is outstanding."""


class OpenHandling(Model):
    """A try at recovering that is under way."""

    number: int
    """The handling's number."""
    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """Its command."""
    fingerprint: str
    """The failure that it is tried on."""
    stage: Literal["asking", "fix", "attempt"]
    """What comes next: a person's answer, the fix command, or the step again."""
    delay: float
    """Seconds of backoff."""
    since: float
    """The task's running time when it began."""


class Try(Model):
    """A finished handling of the present episode."""

    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """Its command."""
    fingerprint: str
    """The failure that it was tried on."""
    outcome: Outcome
    """How it ended."""


class Episode(Model):
    """One step's run of failures."""

    first: int
    """The version of its first failure."""
    latest: int
    """The version of the failure to handle."""
    failure: Failure
    """The failure to handle."""
    repeats: int = 1
    """How many times running it has been the same failure."""
    tries: tuple[Try, ...] = ()
    """What has been tried."""
    handling: OpenHandling | None = None
    """What is being tried."""

    @property
    def attempts(self) -> int:
        """What counts against the budget. A start after a crash does not."""
        return 1 + sum(tried.outcome != "abandoned" for tried in self.tries)


class Focus(Model):
    """The bounded context from which the next session starts."""

    notes: tuple[str, ...] = ()
    """The owner's latest remarks."""


class Session(Model):
    """The stretch of execution that owns the task."""

    epoch: int
    """Its number."""
    runner: Process
    """The process that drives it."""


class TaskState(Model):
    """A task after some of its events."""

    id: str
    """The task's id."""
    thread: str
    """Its thread."""
    parent: str | None = None
    """The task that it works for."""
    project: str
    """Its project."""
    workspace: str
    """The folder in which its commands run."""
    source: str | None = None
    """The task file's path."""
    spec: TaskSpec
    """The task as authorised."""
    version: int
    """The last event's version."""
    at: AwareDatetime
    """The last event's time."""
    status: Status = "pending"
    """Where the task stands."""
    reason: str | None = None
    """Why it is not running."""
    phase: Phase = "target"
    """Where in the loop it is."""
    epoch: int = 0
    """The latest session's number."""
    session: Session | None = None
    """The session that has not ended, though its runner may have died."""
    focus: Focus = Field(default_factory=Focus)
    """What carries over between sessions."""
    budget: Budget
    """The present totals."""
    seconds: float = 0.0
    """Running time spent."""
    tick: AwareDatetime | None = None
    """The moment up to which that is counted."""
    attempts: int = 0
    """Attempts spent, over all actions."""
    handlings: int = 0
    """Handlings begun."""
    variables: dict[str, str]
    """The inputs, and the outputs of actions that passed."""
    target_version: int = 0
    """0 until the target is fixed."""
    baseline: str | None = None
    """The workspace's manifest at the start."""
    observed: bool = False
    """Whether Observe has finished."""
    estimated: bool = False
    """Whether Estimate has finished."""
    plan_version: int = 0
    """0 until a plan is adopted."""
    steps: FrozenMap[Progress] = Field(default_factory=FrozenMap)
    """Every step that has left "pending"."""
    open: FrozenMap[Attempt] = Field(default_factory=FrozenMap)
    """Unsettled attempts, by step."""
    effects: dict[str, Process | None] = Field(default_factory=dict)
    """Attempts, fixes and undos with an intent and no result, by step."""
    episodes: FrozenMap[Episode] = Field(default_factory=FrozenMap)
    """Steps that are failing."""
    requests: FrozenMap[Request] = Field(default_factory=FrozenMap)
    """Open requests, by id."""
    answered: tuple[str, ...] = ()
    """Steps with a person's word that has not been acted on."""
    rejection: str | None = None
    """What a person rejected. The task fails once other answers are acted on."""
    last_effect: AwareDatetime | None = None
    """When the latest action or fix started."""
    last_check: TargetChecked | None = None
    """The target check, if no action or fix has started since."""
    checked_in: int = 0
    """The session that took it."""
    stopping: Stopping | None = None
    """Set once the task is bound to fail or be cancelled."""

    @property
    def final(self) -> bool:
        return self.status in FINAL

    def seconds_at(self, moment: datetime) -> float:
        """The running time, for a runner that is still at work at that moment."""
        running = (moment - self.tick).total_seconds() if self.session and self.tick else 0.0
        return round(self.seconds + max(running, 0.0), 6)

    def progress(self, step: str) -> Progress:
        return self.steps.get(step) or _UNTOUCHED

    def action(self, name: str) -> Action:
        return self.spec.graph.actions[name]

    def handling(self, step: str) -> OpenHandling | None:
        episode = self.episodes.get(step)
        return episode.handling if episode else None

    def instead(self, step: str) -> str | None:
        """The command that stands in for the step's next attempt."""
        handling = self.handling(step)
        fix = handling.fix if handling else None
        return fix.command if fix and fix.kind == "instead" else None

    def written_fixes(self, step: str) -> tuple[Fix, ...]:
        if kind_of(step) == "action":
            return self.action(name_of(step)).fixes
        return self.spec.probes[name_of(step)].fixes if kind_of(step) == "probe" else ()

    def needs_word(self, step: str) -> bool:
        """Whether starting this step would repeat a `once` action without permission."""
        once = kind_of(step) == "action" and self.action(name_of(step)).once
        return once and self.progress(step).first_start is not None and step not in self.answered

    def next_key(self, action: Action) -> AttemptKey:
        number = self.progress(step_for("action", action.id)).attempts + 1
        return AttemptKey(action=action.id, plan=self.plan_version, round=1, number=number)

    def to_wind_up(self) -> list[Action]:
        """Started actions that are services or have an undo still to run, latest first."""
        started = [
            (progress.first_start, action)
            for step, progress in self.steps.items()
            if progress.first_start and not progress.undone
            if (action := self.action(name_of(step))).undo or action.service
        ]
        return [action for _, action in sorted(started, key=lambda pair: -pair[0])]


_UNTOUCHED = Progress.model_construct()
