"""What a follow-up takes over from its thread. All of it is in the follow-up's own first event."""

from pydantic import Field

from toedac.domain.base import Model
from toedac.domain.checks import Criterion
from toedac.domain.plan import Action
from toedac.domain.spec import ShellMode, TaskSpec
from toedac.domain.text import SHORT_ID
from toedac.domain.work import Process


class Proof(Model):
    """A criterion of a completed task."""

    task: str
    """That task."""
    id: str
    """The criterion's name there."""

    @property
    def full_name(self) -> str:
        return f"{self.id[:190]}@{self.task[:SHORT_ID]}"


class KeptCriterion(Model):
    """A criterion that must still hold."""

    criterion: Criterion
    """As it is checked now."""
    proof: Proof
    """Where it was first proven."""
    inputs: dict[str, str] = Field(default_factory=dict)
    """The variables under which it was proven, and is checked."""
    shell: ShellMode | None = None
    """The same for the shell."""
    restated: bool = False
    """Whether the follow-up has the same check among its own."""


class KeptService(Model):
    """A service that kept criteria may need. It starts anew, so that they judge the new code."""

    action: Action
    """As an earlier task ran it."""
    inputs: dict[str, str] = Field(default_factory=dict)
    """The variables that it had."""
    process: Process | None = None
    """The copy that was left running, which is ended first."""
    restated: bool = False
    """Whether the follow-up's own plan starts it."""


class EarlierTask(Model):
    """A task of the thread, as reasoners and agents are told of it."""

    id: str
    """Its id."""
    goal: str
    """What it was for."""
    ending: str
    """How it ended, or where it stands."""
    changed: tuple[str, ...] = ()
    """Some of the files that it added, changed or deleted."""
    notes: tuple[str, ...] = ()
    """The owner's last remarks on it."""


class Heritage(Model):
    """What a follow-up has from the tasks before it."""

    follows: str
    """The task from which it goes on."""
    basis: TaskSpec
    """The thread's variables, limits, agent, reasoner and `notify`."""
    earlier: tuple[EarlierTask, ...] = ()
    """The thread's first task and its latest."""
    omitted: int = 0
    """How many lie between those."""
    criteria: dict[str, KeptCriterion] = Field(default_factory=dict)
    """By their ids in this task."""
    dropped: tuple[Proof, ...] = ()
    """The criteria that the owner has retired with it, for good."""
    retired: tuple[str, ...] = ()
    """The ids of all that were ever retired, which no `--check` is given again."""
    services: dict[str, KeptService] = Field(default_factory=dict)
    """By their ids in this task's plan."""
    checkers: tuple[str, ...] = ()
    """Files that were guarded as checkers, and stay so while a check reaches them."""
    sources: tuple[str, ...] = ()
    """Task files from which masked tokens are read again."""
    withheld: dict[str, str] = Field(default_factory=dict)
    """The hashes of files that held a secret, which this task may not know. By path."""
    suspect: str | None = None
    """An earlier task that did not complete, and may have left protected files changed."""
    begun: str | None = None
    """With a drop: the goal of the task before, if that changed files and did not complete."""

    def is_own(self, criterion: str) -> bool:
        return criterion not in self.criteria or self.criteria[criterion].restated

    @property
    def to_start(self) -> list[Action]:
        """The services that come before the follow-up's own plan."""
        return [kept.action for kept in self.services.values() if not kept.restated]

    def proves_nothing_new(self, spec: TaskSpec) -> bool:
        criteria = spec.target.criteria
        return bool(criteria) and not any(self.is_own(criterion.id) for criterion in criteria)
