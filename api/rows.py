"""The items of lists, as programs get them."""

from typing import Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict

from toedac.domain.budget import Limit
from toedac.domain.failures import Strategy
from toedac.domain.phases import Phase
from toedac.domain.state import Status

T = TypeVar("T")


class _Row(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Page(_Row, Generic[T]):
    """Part of a list."""

    items: list[T]
    next: str | None
    """Give it as `after` to get the next page; null on the last."""


class TaskSummary(_Row):
    """Where a task stands."""

    id: str
    thread: str
    parent: str | None
    project: str
    workspace: str
    goal: str
    status: Status
    reason: str | None
    phase: Phase
    version: int
    created: AwareDatetime
    updated: AwareDatetime
    runner_dead: bool
    """Whether its session has lost its runner, whatever `status` says."""
    label: str | None
    undo_failed: bool
    """Whether an undo command failed, so that an action's effects may remain."""


class OpenRequest(_Row):
    """A question that waits for an answer."""

    id: str
    task: str
    goal: str
    kind: str
    reason: str
    step: str | None
    question: str
    offer: str | None
    """The fix that an approval authorises."""
    limit: Limit | None
    """The part of the budget that is spent."""
    evidence: list[str]
    opened: AwareDatetime


class Permission(_Row):
    """The owner's standing word that a fix may run unattended in a project."""

    id: str
    project: str
    fix: str
    """Exactly this command. It is no pattern."""
    instead: bool
    template: str | None
    """The template that gave it, which is permitted with other values too."""
    error: str
    """The failure for which it was given."""
    task: str
    """The task that asked."""
    by: str
    at: AwareDatetime


class PurgeNote(_Row):
    """Who erased a piece of evidence, when and why."""

    hash: str
    at: AwareDatetime
    actor: str
    reason: str
    pruned: bool = False
    """Whether it was `prune` that did."""


class EvidenceItem(_Row):
    """Stored bytes that an event refers to."""

    hash: str
    name: str
    version: int | None
    size: int | None
    """Null if the bytes are gone."""
    purged: PurgeNote | None


class StrategyRate(_Row):
    """How one strategy did on one class of failure, in verified and finished handlings."""

    failure_class: str
    strategy: Strategy
    fix: str | None = None
    command: str | None = None
    project: str | None = None
    label: str | None = None
    """By label: empty for the work that has none."""
    day: str | None = None
    week: str | None = None
    tried: int
    recovered: int
    target_met: int
    rate: float
    interval: tuple[float, float]
    target_rate: float
    target_interval: tuple[float, float]
    too_few: bool
    weighted_rate: float | None
    weighted_interval: tuple[float, float] | None
    effective_size: float | None
    seconds_per_try: float | None
    seconds_to_recover: float | None
    attempts_to_recover: float | None
    tokens_to_recover: float | None
    usd_to_recover: float | None
    episodes: int
    interruptions: int
    cleared: int
    """How many made their error go away, whether or not the step then passed."""
    cleared_rate: float
    error: str | None = None
    """By fix: the error that it was most often tried on."""
    errors: int | None = None
    """By fix: how many different errors it was tried on."""
    classes: list[str] | None = None
    """By command: all that it was tried on. `failure_class` is the most frequent."""
    strategies: list[Strategy] | None = None
    """By command: all that supplied it. `strategy` is the most frequent."""


class RunningService(_Row):
    """A service that a task has left running, or what one of its commands put in the background."""

    id: str
    task: str
    thread: str
    goal: str
    action: str
    command: str
    """The action's, or its fix's or its undo's."""
    declared: bool
    """Whether the action has `service: true`."""
    pid: int
    """Its oldest process."""
    program: str | None
    """That process's name."""
    host: str
    here: bool
    """If not, it is on another machine, where it may have ended, and only there can be stopped."""
    in_use: bool
    """Whether its task or an ancestor is at work, so that it cannot be stopped."""
    since: AwareDatetime
    log: str | None
    """The hash of what it had printed when its attempt ended. Later output is not kept."""
