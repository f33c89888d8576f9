"""A task as its owner wrote it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from pydantic import Field

from toedac.domain.base import Model, Scalar
from toedac.domain.budget import Budget
from toedac.domain.checkpoint import CheckpointLimits
from toedac.domain.checks import Criterion
from toedac.domain.grant import Grant
from toedac.domain.helpers import OUTSIDE, AgentSpec, Notify, ReasonerSpec
from toedac.domain.plan import Action, Graph, Probe, Stop

ShellMode = Literal["strict", "posix"]


class Target(Model):
    """What success is."""

    goal: Scalar
    """The task in a sentence. Similar past tasks are found by it."""
    criteria: tuple[Criterion, ...] = ()
    """Conditions that must all be proven. If there are none, a model must propose some."""
    must_not: tuple[Scalar, ...] = ()
    """What must not happen. Shown to reasoners, agents and the owner; only protect is enforced."""
    references: tuple[Scalar, ...] = ()
    """Files or URLs that explain the task. Files are stored at the start."""
    protect: tuple[Scalar, ...] = ()
    """Files, in .gitignore syntax, that must not be changed, added or deleted."""


class Recovery(Model):
    """How failures are handled."""

    explore: float = Field(default=0.0, ge=0, le=1)
    """The share of choices that is drawn at random among the permitted automatic candidates."""
    escalate: Literal["ask", "fail"] = "ask"
    """At a dead end, ask the owner or fail without waiting."""
    remedies: bool = True
    """Whether the remedies that toedac ships, and those in the settings, are candidates."""


class TaskSpec(Model):
    """A task file."""

    project: Scalar | None = None
    """Groups tasks and their experience; the repository's or folder's name, if left out."""
    inputs: dict[str, Scalar] = Field(default_factory=dict)
    """Environment variables for every command."""
    secrets: tuple[str, ...] = ()
    """Environment variables that must be set, and whose values are masked."""
    shell: ShellMode | None = None
    """strict is bash with -eo pipefail; posix is plain sh, where only the last status counts."""
    target: Target
    """What success is."""
    observe: tuple[Probe, ...] = ()
    """Facts to gather before any action."""
    plan: tuple[Action, ...] = ()
    """The actions. With none, the agent works, or else the reasoner plans."""
    agent: AgentSpec | None = None
    """A coding agent that works until the criteria are met."""
    reasoner: ReasonerSpec | None = None
    """Plans, repairs and judges."""
    offer: tuple[Action, ...] = ()
    """Functions, agents and child tasks that the reasoner may use, beside those in the plan."""
    review: tuple[Literal["plan", "result"], ...] = ()
    """Milestones at which the owner is asked."""
    stop: Stop | None = None
    """Repeat the plan in rounds."""
    parallel: int = Field(default=1, ge=1, le=64)
    """How many actions may run side by side."""
    notify: Notify | None = None
    """Tells the owner when a request opens, or the task stops."""
    budget: Budget = Field(default_factory=Budget)
    """How much may be spent."""
    grant: Grant = Field(default_factory=Grant)
    """What may run beyond the commands in this file, and in what sandbox."""
    recovery: Recovery = Field(default_factory=Recovery)
    """How failures are handled."""
    checkpoints: CheckpointLimits | None = None
    """Which of the workspace's files are stored, so that the task can be forked."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.plan)

    @property
    def outside(self) -> bool:
        return self.agent is not None and self.agent.name == OUTSIDE.name

    @cached_property
    def offers(self) -> tuple[Action, ...]:
        standing = (
            (Action(id="agent", agent=self.agent),) if self.agent and not self.outside else ()
        )
        written = (*self.offer, *self.plan, *standing)
        return tuple({a.command: a for a in reversed(written) if a.run is None}.values())[::-1]

    @property
    def has_agent(self) -> bool:
        return self.outside or any(action.agent for action in self.offers)

    @cached_property
    def guarded_commands(self) -> frozenset[str]:
        return frozenset(a.command.strip() for a in self.plan if a.once or a.approval)

    @cached_property
    def _written_fixes(self) -> frozenset[str]:
        steps: tuple[Action | Probe, ...] = (*self.plan, *self.observe)
        return frozenset(
            (fix.run or fix.instead or "").strip() for step in steps for fix in step.fixes
        )

    def writes_fix(self, command: str) -> bool:
        return command.strip() in self._written_fixes


class Written(Model):
    """A child task, frozen when its root began."""

    spec: TaskSpec
    """As its file has it."""
    workspace: str
    """The folder in which its commands run."""
    source: str | None = None
    """Its file."""


def reachable(spec: TaskSpec, library: Mapping[str, Written]) -> dict[str, Written]:
    """The child tasks that a task can lead to, at any depth."""
    found: dict[str, Written] = {}
    unvisited = [spec]
    while unvisited:
        for action in unvisited.pop().offers:
            if action.task is not None and action.task not in found:
                found[action.task] = library[action.task]
                unvisited.append(library[action.task].spec)
    return found
