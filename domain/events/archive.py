"""Forks, imports, purges and prunes."""

from typing import Literal

from pydantic import AwareDatetime, Field

from toedac.domain.base import Digest, Model
from toedac.domain.budget import Budget
from toedac.domain.events.base import Blobs, Event
from toedac.domain.events.opening import TargetFixed
from toedac.domain.phases import Phase
from toedac.domain.plan import Plan


class Origin(Model):
    """Where a fork came from."""

    task: str
    """The task that was forked."""
    version: int
    """The point of its history."""
    files_at: int
    """The event whose checkpoint gave the files."""


class Inherited(Model):
    """How far an action had come in the task that was forked."""

    status: Literal["pending", "succeeded", "failed", "unknown", "skipped"]
    """Where it stands in the fork."""
    started: bool
    """Whether that task had started it."""
    attempts: int
    """Its starts there, and the fix commands that failed."""
    round: int
    """Its present round."""
    number: int
    """The attempt after which the fork goes on."""


class Forked(Event, name="task.forked", version=2):
    """The task takes up another's work at one point, without its evidence, answers or processes."""

    origin: Origin
    """Which task, and where."""
    workspace: Digest
    """The checkpoint whose files were put in its folder."""
    stage: Literal["target", "observe", "review", "work"]
    """What is to be done next."""
    budget: Budget
    """The totals, of which nothing is spent."""
    target_version: int
    """The target's version."""
    baseline: TargetFixed | None = None
    """The original's start, with which protected files are still compared."""
    plan_version: int
    """The plan's version."""
    plan: Plan | None = None
    """Absent if it is the task file's, unchanged."""
    rewritten: tuple[str, ...] = ()
    """Child tasks that an amendment had outdated."""
    actions: dict[str, Inherited] = Field(default_factory=dict)
    """By id."""
    outputs: dict[str, str] = Field(default_factory=dict)
    """Of the actions that passed."""
    round: int
    """The plan's round."""
    measured: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    """The stop policy's values, by action; the plan's have an empty key."""
    verdicts: dict[str, Literal["continue", "plateau", "met"]] = Field(default_factory=dict)
    """What it made of the present rounds."""
    notes: tuple[str, ...] = ()
    """The owner's remarks."""
    delegated: bool
    """Whether a reasoner or an agent had done any of the work."""
    opened_by_agent: bool = False
    """Whether an outside agent wrote the task, and chose its workspace."""

    def moves_to(self) -> Phase | None:
        return "decide" if self.stage in ("review", "work") else None

    def blobs(self) -> Blobs:
        yield from self.baseline.blobs() if self.baseline else ()
        yield "workspace at the fork", self.workspace


class StartedInFork(Event, name="act.started_in_fork"):
    """A fork has started a `once` action, so this task needs a person's word to start it too."""

    action: str
    """The action's id."""
    fork: str
    """The task that started it."""


class EvidencePurged(Event, name="evidence.purged"):
    """The owner erased a blob."""

    hash: Digest
    """Which."""
    label: str
    """What it was."""
    reason: str
    """Why; empty if they did not say."""
    shared_with: tuple[str, ...] = ()
    """Other tasks that lost it too."""


class TaskImported(Event, name="archive.imported"):
    """Another installation's task was stored. It is the stream `import:ID` that says so."""

    source: str
    """The name of the export's folder."""
    version: int
    """The task's last event in that export."""


class ImportPurged(EvidencePurged, name="archive.purged"):
    """The owner erased a blob of an imported task, whose own stream takes nothing from here."""


class BlobsPruned(Event, name="archive.pruned"):
    """The owner erased a batch of old tasks' blobs. Each such event has a stream `prune:ID`."""

    before: AwareDatetime
    """The tasks had finished by then."""
    erased: int
    """How many blobs."""
    bytes: int
    """Their size as they were stored."""
