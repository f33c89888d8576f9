"""What an outside agent has said about its work. It is trace: no rule of completion reads it."""

from typing import Literal

from pydantic import Field

from toedac.domain.base import Model
from toedac.domain.failures import Failure, Remedy, Strategy
from toedac.domain.work import Process

AWAITING_AGENT = "awaiting_agent"


class Step(Model):
    """One piece of an outside agent's plan."""

    id: str = Field(min_length=1, max_length=80)
    """A short name."""
    goal: str = Field(default="", max_length=1000)
    """What it is for."""


class Doing(Step):
    """A step, and what the agent last said of it."""

    status: Literal["pending", "succeeded", "failed"] = "pending"
    """By the agent's word."""
    attempts: int = 0
    """How often it was reported."""


class Tried(Model):
    """What the agent says it tried on a failure."""

    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """Its command."""
    recovered: bool
    """Whether it is said to have worked."""


class Trouble(Model):
    """A reported failure that is not said to be over."""

    number: int
    """Counts the task's reported failures from 1."""
    action: str
    """The step that failed."""
    failure: Failure
    """What went wrong."""
    tries: tuple[Tried, ...] = ()
    """What has been tried on that step since it last worked."""


class Holder(Model):
    """The conversation with an agent whose stops are the task's claims."""

    conversation: str
    """The id that the agent's program gives its session."""
    program: Process | None = None
    """That program, if it was found."""
    private: bool = False
    """Whether the task was opened for this conversation, so that no other takes it over."""


class Trace(Model):
    """Where the work of an outside agent stands."""

    opened: bool = False
    """Whether an agent opened the task, and so chose its workspace."""
    steps: tuple[Doing, ...] = ()
    """The latest planned and reported steps."""
    failures: int = 0
    """How many failures it has reported."""
    troubles: tuple[Trouble, ...] = ()
    """The latest of them, one for each step."""
    claims: int = 0
    """How often it has claimed to be done."""
    claimed: bool = False
    """Whether a claim stands that no check has refuted."""
    held: bool = False
    """Whether the owner has paused the task."""
    holder: Holder | None = None
    """The conversation that has it."""
    stop: int = 0
    """At which of the agent's stops in a row the latest claim was made; 0 if at none."""
    last: bool = False
    """Whether the agent could not be kept at work after that claim."""
    accepted: bool = False
    """Whether the owner has accepted the protected files, and the target is not fixed anew."""

    def trouble_with(self, action: str) -> Trouble | None:
        return next((trouble for trouble in self.troubles if trouble.action == action), None)
