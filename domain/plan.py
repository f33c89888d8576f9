"""Actions, probes, written fixes, and the graph that orders actions."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, JsonValue, WithJsonSchema

from toedac.domain.base import Duration, Model, Scalar
from toedac.domain.checks import Check
from toedac.domain.failures import Remedy
from toedac.domain.helpers import AgentSpec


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

    @property
    def remedy(self) -> Remedy:
        command = (self.run or self.instead or "").strip()
        return Remedy(kind="run" if self.run else "instead", command=command)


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


class Plateau(Model):
    """When more rounds are not worth it."""

    rounds: int = Field(default=2, ge=1, le=100)
    """How many gains running must be too small."""
    min_gain: float = Field(ge=0)
    """The least gain that counts, on the metric's own scale. A loss is below it."""


class Stop(Model):
    """Repeat in rounds, until the criteria are met or the metric reaches a plateau."""

    metric: Check
    """Gives a number after each round: a last line, or coverage."""
    direction: Literal["up", "down"] = "up"
    """Which way is better."""
    plateau: Plateau
    """When to stop."""
    round_time: Duration | None = None
    """Each action's allowance in the first round."""
    growth: float = Field(default=2.0, ge=1, le=100)
    """What the allowance is multiplied by at each round."""

    def allowance(self, number: int) -> float | None:
        return self.round_time and self.round_time * self.growth ** min(number - 1, 100)

    def reached_plateau(self, values: Sequence[float]) -> bool:
        sign, rounds = 1 if self.direction == "up" else -1, self.plateau.rounds
        # Rounded, or a gain from 0.2 to 0.3 would be below a min_gain of 0.1.
        gains = [round(sign * (b - a), 12) for a, b in pairwise(values[-rounds - 1 :])]
        return len(gains) == rounds and all(g < self.plateau.min_gain or g <= 0 for g in gains)


class Action(Model):
    """One atomic piece of work. Give one of run, call, agent and task."""

    id: Scalar
    """A name that is unique in the plan."""
    goal: Scalar | None = None
    """What it is for."""
    run: Scalar | None = None
    """A shell command."""
    call: str | None = None
    """A Python function, as module:name."""
    agent: AgentSpec | None = None
    """A coding agent, for one turn."""
    prompt: Scalar | None = None
    """What the agent is asked; the goal, if left out."""
    task: Annotated[str, WithJsonSchema({"type": ["string", "object"]})] | None = None
    """A child task: a file's path, or a task written in place."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict, alias="with")
    """Keyword arguments for the function, or inputs for the child."""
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
    approval: bool = False
    """Ask the owner before every start."""
    stop: Stop | None = None
    """Repeat this action in rounds."""
    undo: Scalar | None = None
    """A command that reverts it if the task fails or is cancelled."""
    fixes: tuple[Fix, ...] = ()
    """Ways to recover if it fails."""

    @property
    def kind(self) -> Literal["run", "service", "call", "agent", "task"]:
        if self.agent is not None or self.task is not None:
            return "agent" if self.agent is not None else "task"
        return "call" if self.call is not None else "service" if self.service else "run"

    @property
    def command(self) -> str:
        if self.agent is not None or self.task is not None:
            return f"{self.kind} {self.agent or self.task}"
        return self.run or self.call or ""

    @property
    def commands(self) -> list[str]:
        """Every shell command that starting it authorises."""
        return [c for c in (self.run, *(check.run for check in self.expect), self.undo) if c]

    @property
    def provable(self) -> bool:
        """Whether `expect` alone could show, after a crash, that the action did its work."""
        telling = any(not check.only_existence for check in self.expect)
        return telling and not self.outputs and not self.stop and self.kind in ("run", "call")


class Graph:
    """A plan's actions by id, with their dependencies spelled out."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self.actions = {action.id: action for action in actions}
        self.needs: dict[str, tuple[str, ...]] = {}
        before: tuple[str, ...] = ()
        for action in actions:
            self.needs[action.id] = before if action.needs is None else action.needs
            before = (action.id,)
        self.services = [action for action in actions if action.service]

    def dependants(self, names: Iterable[str]) -> set[str]:
        """The actions that need one of these, directly or through others."""
        needed_by: dict[str, list[str]] = {}
        for name, needs in self.needs.items():
            for need in needs:
                needed_by.setdefault(need, []).append(name)
        found: set[str] = set()
        unvisited = list(names)
        while unvisited:
            later = needed_by.pop(unvisited.pop(), [])
            found.update(later)
            unvisited += later
        return found


class Plan(Model):
    """An action graph that differs from the one in the task file."""

    actions: tuple[Action, ...]
    """Started actions of earlier plans, which are kept, and then the new ones."""
    proposed: tuple[str, ...] = ()
    """Those that a reasoner wrote."""
    ungranted: tuple[str, ...] = ()
    """Those that need an approval, since neither the file nor the grant covers them."""
    idle: tuple[str, ...] = ()
    """Those that are not to run: given up, or an agent that is called only if needed."""
    changed: tuple[str, ...] = ()
    """Those that run again: the owner has rewritten them since they started, or one they need."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.actions)
