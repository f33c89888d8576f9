"""Who acts on a task, and the attempts and processes that do its work."""

from typing import Literal

from toedac.domain.base import Digest, Model
from toedac.domain.phases import step_for


class Actor(Model):
    """Who issued a command."""

    name: str
    """A user's or a program's name."""
    role: Literal["owner", "approver", "parent", "agent", "engine"]
    """What they may do. Only the engine takes evidence."""


ENGINE = Actor.model_construct(name="toedac", role="engine")


UndoLeft = Literal["owed", "unknown"]
"""An undo that could not start is owed. Of one that was cut off, the outcome is unknown."""


class Process(Model):
    """An operating-system process, described well enough to find it after a crash."""

    host: str
    """The machine, and the process namespace on it."""
    pid: int
    """Its process id."""
    started: float
    """Its start time, which tells it from a later process with the same id."""
    mark: str
    """A token: a runner's heartbeats carry it, and a command's descendants inherit it."""


class ServiceUp(Model):
    """How things stood when a service came up."""

    files: Digest
    """The workspace's paths and hashes, by which a later edit is told."""
    own: bool
    """Whether it left a process. If not, it has handed itself to a daemon."""


class AttemptKey(Model):
    """Names one start of an action."""

    action: str
    """The action's id."""
    plan: int
    """The plan's version."""
    round: int
    """The round, from 1."""
    number: int
    """The attempt, from 1."""

    @property
    def step(self) -> str:
        return step_for("action", self.action)

    def idempotency_key(self, task: str) -> str:
        """The same for every attempt at the same work."""
        return f"{task}:{self.action}:{self.plan}:{self.round}"
