"""Actions, probes, written fixes, and the graph that orders actions."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, JsonValue

from toedac.domain.base import Duration, Model, Scalar
from toedac.domain.checks import Check


class When(Model):
    """Which failures a fix is for. Every given part must match."""

    failure_class: str | None = Field(default=None, alias="class")
    """The failure's class."""
    contains: Scalar | None = None
    """Text in the error, in any letter case."""


class Fix(Model):
    """A written way to recover. Give either run or instead."""

    run: Scalar | None = None
    """Run this command, then the step again."""
    instead: Scalar | None = None
    """Run this command in the step's place, for one attempt."""
    when: When | None = None
    """Which failures it is for; all of them if left out."""


class Probe(Check):
    """A check that Observe runs to record a fact."""

    id: Scalar
    """The fact's name."""
    required: bool = False
    """Whether the task must not go on without it."""
    fixes: tuple[Fix, ...] = ()
    """Ways to recover if it does not pass."""

    @property
    def matters(self) -> bool:
        """Whether not passing is a failure to recover from, or just a fact."""
        return self.required or bool(self.fixes)


class Action(Model):
    """One atomic piece of work. Give either run or call."""

    id: Scalar
    """A name that is unique in the plan."""
    goal: Scalar | None = None
    """What it is for."""
    run: Scalar | None = None
    """A shell command."""
    call: str | None = None
    """A Python function, as module:name."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict, alias="with")
    """Keyword arguments for the function."""
    service: bool = False
    """Whether the command is a server that keeps running."""
    needs: tuple[Scalar, ...] | None = None
    """Actions that must finish first; the one before, if left out."""
    expect: tuple[Check, ...] = ()
    """Checks that must pass afterwards, on top of exit code 0."""
    artifacts: tuple[Scalar, ...] = ()
    """Globs of files to store."""
    outputs: tuple[str, ...] = ()
    """Variables that it must write to $TOEDAC_OUTPUT, or return in a dict."""
    timeout: Duration | None = None
    """How long one attempt may take."""
    once: bool = False
    """Never start it a second time without a person's word."""
    undo: Scalar | None = None
    """A command that reverts it if the task fails or is cancelled."""
    fixes: tuple[Fix, ...] = ()
    """Ways to recover if it fails."""

    @property
    def kind(self) -> Literal["run", "service", "call"]:
        return "call" if self.call is not None else "service" if self.service else "run"

    @property
    def command(self) -> str:
        return self.run or self.call or ""

    @property
    def provable(self) -> bool:
        """Whether `expect` alone could show, after a crash, that the action did its work."""
        telling = any(not check.only_existence for check in self.expect)
        return telling and not self.outputs and not self.service


class Graph:
    """A plan's actions by id, with their dependencies spelled out."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self.actions = {action.id: action for action in actions}
        self.needs: dict[str, tuple[str, ...]] = {}
        before: tuple[str, ...] = ()
        for action in actions:
            self.needs[action.id] = before if action.needs is None else action.needs
            before = (action.id,)
