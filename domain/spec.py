"""A task as its owner wrote it."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from toedac.domain.base import Duration, Model, Scalar
from toedac.domain.checks import Criterion
from toedac.domain.grant import Grant, Permission
from toedac.domain.plan import Action, Graph, Probe


class Target(Model):
    """What success is."""

    goal: Scalar
    """The task in a sentence. Similar past tasks are found by it."""
    criteria: tuple[Criterion, ...]
    """Conditions that must all be proven; at least one."""
    must_not: tuple[Scalar, ...] = ()
    """What must not happen. Shown to people; only protect is enforced."""
    references: tuple[Scalar, ...] = ()
    """Files or URLs that explain the task. Files are stored at the start."""
    protect: tuple[Scalar, ...] = ()
    """Files, in .gitignore syntax, that must not be changed, added or deleted."""


class Budget(Model):
    """How much a task may spend before it asks."""

    attempts: int = Field(default=5, ge=1)
    """Attempts for each step. The first counts, and so does a fix command that fails."""
    time: Duration = 7200.0
    """Running time of the whole task. Waiting for a person does not count."""


class Recovery(Model):
    """How failures are handled."""

    escalate: Literal["ask", "fail"] = "ask"
    """At a dead end, ask the owner or fail without waiting."""


class TaskSpec(Model):
    """A task file."""

    project: Scalar | None = None
    """Groups tasks and their experience; the repository's or folder's name, if left out."""
    inputs: dict[str, Scalar] = Field(default_factory=dict)
    """Environment variables for every command."""
    secrets: tuple[str, ...] = ()
    """Environment variables that must be set, and whose values are masked."""
    target: Target
    """What success is."""
    observe: tuple[Probe, ...] = ()
    """Facts to gather before any action."""
    plan: tuple[Action, ...] = ()
    """The actions. With none, the criteria are only checked."""
    budget: Budget = Field(default_factory=Budget)
    """How much may be spent."""
    grant: Grant = Field(default_factory=Grant)
    """Which remembered fixes may run."""
    recovery: Recovery = Field(default_factory=Recovery)
    """How failures are handled."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.plan)

    @cached_property
    def probes(self) -> dict[str, Probe]:
        return {probe.id: probe for probe in self.observe}

    @cached_property
    def _written_fixes(self) -> frozenset[str]:
        steps: tuple[Action | Probe, ...] = (*self.plan, *self.observe)
        return frozenset(
            (fix.run or fix.instead or "").strip() for step in steps for fix in step.fixes
        )

    def permission(self, fix: str) -> Permission:
        """A fix that the file spells out is authorised; any other needs the grant."""
        return "allow" if fix.strip() in self._written_fixes else self.grant.judge(fix)
