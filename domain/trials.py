"""A trial: past failures made to happen again, so that every fix is tried on the same cases."""

from typing import Literal

from pydantic import Field

from toedac.domain.base import Model
from toedac.domain.failures import Remedy
from toedac.domain.text import SHORT_ID, shorten

Reproduction = Literal["reproduced", "flaky", "not_reproduced"]
TryOutcome = Literal["recovered", "changed", "unchanged", "fix_failed", "blocked"]
"""With "blocked", the sandbox stood in the way, which says nothing about the fix."""
TrialEnding = Literal["finished", "interrupted", "out_of_time"]
DEFAULT_LIMIT = 100


class TrialRequest(Model):
    """Which failures to take, what to try on them, and where."""

    failure_class: str | None = None
    """Only failures of this class."""
    error: str | None = None
    """Only those whose error holds this text, or has its fingerprint."""
    task: str | None = None
    """Only those of this task and its children."""
    project: str | None = None
    """Only those of this project."""
    since: str | None = None
    """Only those after this time, as it was written."""
    fixes: tuple[str, ...] = ()
    """What to try; if empty, all that is known and a plain retry."""
    limit: int = DEFAULT_LIMIT
    """The most cases, the latest first."""
    sandbox: bool = True
    """Whether commands run in the sandbox."""
    network: bool = False
    """Whether the sandbox may use the network, even where the task's own might not."""

    @property
    def subject(self) -> str:
        error, task = self.error and f'"{shorten(self.error, 60)}"', self.task
        chosen = self.failure_class or error or (task and f"task {task[:SHORT_ID]}")
        limits = (self.project and f"in {self.project}", self.since and f"since {self.since}")
        return " ".join(filter(None, (chosen or "all failures", *limits)))


class PlannedFix(Model):
    """One thing to try on a case."""

    fix: Remedy | None = None
    """Absent for a plain retry."""
    rule: str | None = None
    """The id of the template or the remedy that gave it."""
    pattern: str | None = None
    """That template's or remedy's own text."""


class PastEpisode(Model):
    """One past run of failures, by the first of them that a trial asked for."""

    task: str
    """The task in which it happened."""
    version: int
    """The event that recorded the failure."""
    step: str
    """What failed, as kind:id."""
    error: str
    """The most telling line of its error."""


class TrialCase(PastEpisode):
    """An episode that a trial runs."""

    commands: tuple[str, ...]
    """The step's own, and those of its checks."""
    earlier: tuple[str, ...] = ()
    """What came before it in its task, which runs again if the files alone are not enough."""
    fixes: tuple[PlannedFix, ...] = ()
    """What is tried on it."""
    network: bool = False
    """Whether its task's grant gave the sandbox the network."""


class SkippedCase(PastEpisode):
    """An episode that a trial does not run."""

    why: str
    """The reason, for people."""


class TrialPlan(Model):
    """All that a trial may run."""

    request: TrialRequest
    """What was asked."""
    cases: tuple[TrialCase, ...]
    """The latest first."""
    skipped: tuple[SkippedCase, ...] = ()
    """Matching episodes that cannot or may not run."""
    withheld: dict[str, str] = Field(default_factory=dict)
    """Known fixes that are left out of some case, and why."""
    more: bool = False
    """Whether the limit left older episodes out."""
