"""What an outside agent sends."""

from typing import Annotated

from pydantic import Field

from toedac.domain.base import Model
from toedac.domain.checks import Criterion
from toedac.domain.failures import Strategy
from toedac.domain.plan import Probe
from toedac.domain.trace import Step

Line = Annotated[str, Field(min_length=1, max_length=2000)]
Name = Annotated[str, Field(pattern=r"^\w[\w .:/-]{0,79}$")]
Words = Annotated[str, Field(max_length=10_000)]


class Opening(Model):
    """A task that the caller will drive. Its budget and grant are the owner's to set."""

    goal: str = Field(min_length=1, max_length=10_000)
    """The task in a sentence. Similar past tasks are found by it."""
    criteria: tuple[Criterion, ...] = Field(min_length=1, max_length=50)
    """What must be proven. If the grant does not cover one, the owner is asked."""
    workspace: str | None = Field(default=None, max_length=4096)
    """A folder inside one that the owner has allowed; the first of those, if left out."""
    protect: tuple[Line, ...] = Field(default=(), max_length=100)
    """Files, in .gitignore syntax, that must not be changed, added or deleted."""
    must_not: tuple[Line, ...] = Field(default=(), max_length=20)
    """What must not happen. It is shown, and not enforced."""


class ReportedFacts(Model):
    """What the agent has seen, and what the engine should look at."""

    facts: tuple[Line, ...] = Field(default=(), max_length=20)
    """In the agent's own words."""
    probes: tuple[Probe, ...] = Field(default=(), max_length=8)
    """Checks for the engine to run, as far as the grant covers them."""


class ReportedRisks(Model):
    """The agent's own view, beside which the engine puts its experience."""

    risks: tuple[Line, ...] = Field(default=(), max_length=20)
    """What could go wrong."""


class ReportedPlan(Model):
    """The agent's plan."""

    steps: tuple[Step, ...] = Field(default=(), max_length=50)
    """They replace those that it has not reported on; none leaves the plan as it is."""
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=50)
    """Criteria to add. None can be changed or dropped."""


class ReportedAction(Model):
    """Something that the agent did."""

    action: Name
    """A step's id, planned or new."""
    summary: Words = ""
    """What was done."""
    command: Words = ""
    """What was run."""
    output: str = Field(default="", max_length=1_000_000)
    """What that printed."""


class ReportedFailure(Model):
    """Something that failed."""

    action: Name
    """A step's id, planned or new."""
    error: str = Field(min_length=1, max_length=1_000_000)
    """The error, as it was printed."""
    command: Words = ""
    """What failed."""


class ReportedOutcome(Model):
    """How a try at recovering went."""

    failure: int
    """The number that came with the strategies."""
    recovered: bool
    """Whether the step then passed."""
    fix: Words = ""
    """The command that was tried; empty for a plain retry or a new plan."""
    instead: bool = False
    """Whether it ran in the step's place, rather than before it."""
    strategy: Strategy | None = None
    """If left out: agent-auto-retry with a fix, and agent-simple-retry without."""


class DoneClaim(Model):
    """The agent's word that it is done."""

    summary: Words = ""
    """Kept as trace. It has no bearing on the answer."""
