"""The parts of a task's state: its steps, attempts, episodes, rounds and focus."""

from typing import Literal

from pydantic import AwareDatetime, Field

from toedac.domain.base import Model
from toedac.domain.budget import Spend
from toedac.domain.events import AttemptFinished, AttemptStarted
from toedac.domain.failures import Candidate, Failure, Outcome, Remedy, Strategy
from toedac.domain.helpers import Conversation
from toedac.domain.work import AttemptKey, Process, ServiceUp, UndoLeft

StepStatus = Literal["pending", "running", "succeeded", "failed", "unknown", "skipped"]
STALL = 3
"""So many times the same failure running is no progress."""


class TakenTurn(Model):
    """A coding agent's latest turn at an action."""

    key: AttemptKey
    """Its attempt."""
    place: int = 0
    """Who took it: 0 for the action's agent, 1 for its fallback, and so on."""
    files: str | None = None
    """A digest of the workspace before it."""
    needed: bool = True
    """Whether a machine check of the criteria failed before it."""
    exit_code: int | None = None
    """Absent while it runs, and if it was cut short."""
    said: str | None = None
    """The agent's last words."""
    error: str | None = None
    """The headline of its failure."""


class UndoResult(Model):
    """How an action's undo command ended."""

    version: int
    """The event that recorded it."""
    exit_code: int | None
    """Absent if it timed out or was left."""
    left: UndoLeft | None = None
    """It is "owed" if it could not start, and "unknown" if it was cut off."""
    cause: str | None = None
    """Why it could not start."""


class Progress(Model):
    """How far one step has come."""

    status: StepStatus = "pending"
    """Where it stands."""
    attempts: int = 0
    """Its starts, and the fix commands that failed, but none that met a rate limit."""
    round: int = 1
    """Its present round."""
    number: int = 0
    """Its latest attempt in that round."""
    child: str | None = None
    """Its latest child task."""
    charged: Spend | None = None
    """How much of that child's spending has been counted."""
    child_waits: bool = False
    """Whether that child stopped for an answer, so that it goes on where a new one would begin."""
    awaiting: str | None = None
    """Set while the step can only wait for that answer: the child's reason."""
    first_start: int | None = None
    """The version at which it first started; undo runs in the reverse order of these."""
    service: Process | None = None
    """The process of a service that was started."""
    up: ServiceUp | None = None
    """How things stood when it came up."""
    restarting: bool = False
    """Whether it has been up before, and had to start again."""
    wreck: Failure | None = None
    """Why it would not start again, while the agent is left to mend it."""
    request: str | None = None
    """The open request that it waits for."""
    shown: dict[str, str] | None = None
    """The variables that its latest approval showed."""
    undo_started: bool = False
    """Whether its undo command has been started."""
    undone: bool = False
    """Whether its undo command has run, or is left to the owner or to a forked task."""
    undo: UndoResult | None = None
    """How that command ended, if it has run."""
    turn: TakenTurn | None = None
    """Its latest turn, if it is a coding agent's."""
    omissions: tuple[str, ...] = ()
    """Of the artifacts of its latest attempt that passed."""

    @property
    def next_round(self) -> int:
        return self.round + bool(self.number)

    @property
    def done(self) -> bool:
        return self.status in ("succeeded", "skipped")


class Attempt(Model):
    """An attempt that is not yet settled."""

    started: AttemptStarted
    """Its intent."""
    at: AwareDatetime
    """When it started."""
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
    stage: Literal["asking", "fix", "replan", "round", "attempt"]
    """What comes next: an answer, the fix, a new plan, an agent's turn, or the step again."""
    delay: float
    """Seconds of backoff."""
    until: AwareDatetime | None = None
    """The reset of a rate limit."""
    since: float
    """The task's running time when it began."""
    taught: bool = False
    """Whether the owner gave the fix unasked, for all unmet criteria at once."""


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
    slept: bool = False
    """Whether it only waited for a rate limit, which spends no attempt."""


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
    seen: tuple[str, ...] = ()
    """The latest ways in which a criterion has failed. To come back to one is no progress."""
    tries: tuple[Try, ...] = ()
    """What has been tried."""
    handling: OpenHandling | None = None
    """What is being tried."""
    untried: tuple[Candidate, ...] = ()
    """What was known for the latest failure and could not run, if Decide gave up on it."""
    spent: Spend = Spend()
    """What the task had spent when this began, or when the last try ended."""

    @property
    def attempts(self) -> int:
        """What counts against the budget. A start after a crash does not."""
        return 1 + sum(t.outcome != "abandoned" and not t.slept for t in self.tries)


class Focus(Model):
    """The bounded context from which the next session starts."""

    notes: tuple[str, ...] = ()
    """The owner's latest remarks."""
    conversations: dict[str, Conversation] = Field(default_factory=dict)
    """Coding agents' conversations, by action, with a fallback's place added."""
    rests: dict[str, AwareDatetime] = Field(default_factory=dict)
    """Under the same keys, until when an agent is at its usage limit."""


class Rounds(Model):
    """What the stop policy has measured for an action or for the plan."""

    values: tuple[float, ...] = ()
    """The latest values of the metric."""
    verdict: Literal["continue", "plateau", "met"] | None = None
    """Absent until the present round is measured."""


class Session(Model):
    """The stretch of execution that owns the task."""

    epoch: int
    """Its number."""
    runner: Process
    """The process that drives it."""
