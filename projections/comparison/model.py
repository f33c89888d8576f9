"""Two runs side by side."""

from typing import Any, Literal

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.state import Status
from toedac.projections.changes.files import FileChange

Likeness = Literal["same", "differs", "not recorded"]
Course = Literal[
    "passed", "recovered", "failed", "waiting", "running", "cut short", "skipped", "not reached"
]


class ComparedTask(Model):
    """One of the two."""

    id: str
    """Its id."""
    goal: str
    """What it is for."""
    status: Status
    """Where it stands."""
    reason: str | None
    """Why it is not running."""
    workspace: str
    """The folder in which its commands run."""
    started: AwareDatetime
    """When it began to run; or was created, if it has not."""
    seconds: float
    """Its running time."""


class StepRun(Model):
    """How a step went in one task."""

    task: str
    """The task that has it: the compared one, or a descendant."""
    version: int | None
    """The event of its failure, or else its first."""
    outcome: Course
    """Recovered means that it failed, and then passed."""
    command: str | None
    """What an action or a criterion runs."""
    attempts: int
    """An action's starts."""
    seconds: float | None
    """What they took together; null if none has ended in this task."""
    failure_class: str | None = None
    """Of the failure that stands, or of the first if it recovered."""
    fingerprint: str | None = None
    """Equal for failures that have one cause."""
    headline: str | None = None
    """The most telling line of the error."""
    error: str | None = None
    """The masked error text."""


class StepPair(Model):
    """A step in both tasks."""

    name: str
    """Its id, after those of the actions that lead to its child task, as in `deploy/build`."""
    kind: str
    """Such as action, probe or criterion."""
    before: StepRun | None
    """Null if the other task has no such step."""
    after: StepRun | None
    """Null if this one has none."""
    differs: bool
    """Whether it ended otherwise, failed with another error, or ran another command."""


class Aspect(Model):
    """One thing that is compared."""

    verdict: Likeness
    """It is never "same" for what is not known."""
    note: str | None = None
    """Why it is not recorded, or what the verdict does not cover."""


class ValueChange(Model):
    """One value that differs."""

    name: str
    """Such as an input's name, or `plan.test.run`."""
    before: Any
    """Null if there was none."""
    after: Any
    """Null if there is none."""
    patch: str | None = None
    """For a probe: a unified diff of what it saw, if that is stored and says more."""


class ComparedValues(Aspect):
    """Named values."""

    changes: tuple[ValueChange, ...] = ()
    """Those that differ."""


class GitCommit(Model):
    """A commit between the two."""

    hash: str
    """In full."""
    subject: str
    """The first line of its message."""


class ComparedCommits(Aspect):
    """What was checked out when each began."""

    before: str | None
    """The other task's commit."""
    after: str | None
    """This one's."""
    branches: tuple[str | None, str | None]
    """Their branches, in that order."""
    gained: tuple[GitCommit, ...] | None = None
    """Those that only this task had, newest first; null if git could not list them."""
    lost: tuple[GitCommit, ...] | None = None
    """Those that only the other had."""


class ComparedFiles(Aspect):
    """The workspaces as the two found them."""

    changes: tuple[FileChange, ...] = ()
    """By path."""
    left_by_runs: tuple[str, ...] = ()
    """More paths that differ, but only by what the earlier task, or a run in between, did there."""


class Timing(Model):
    """The seconds that an action took in each."""

    name: str
    """As in `steps`."""
    before: float
    """In the other task."""
    after: float
    """In this one."""
    notable: bool
    """Whether one is longer by half, and by a second."""


class Comparison(Model):
    """A task against another. `before` is always of the other, and `after` of the task."""

    task: ComparedTask
    """The one that was asked about."""
    other: ComparedTask
    """The one that it is held against."""
    by_default: bool
    """Whether that was chosen as the last completed task with the same goal and workspace."""
    notes: tuple[str, ...]
    """What to bear in mind, such as that one is still running."""
    first_difference: StepPair | None
    """The first step that differs."""
    first_failure: StepPair | None
    """The first of those that differ which stands failed in this task, or else in the other."""
    steps: tuple[StepPair, ...]
    """All of them, in the order in which this task came to them."""
    commit: ComparedCommits
    """The git commits."""
    files: ComparedFiles
    """The files at the start of each."""
    task_file: ComparedValues
    """The tasks as authorised, with settings, options and child tasks, but without inputs."""
    inputs: ComparedValues
    """Their inputs."""
    probes: ComparedValues
    """What each probe first saw."""
    outputs: ComparedValues
    """The outputs that both have."""
    timings: tuple[Timing, ...]
    """Of the actions that ran in both, the largest difference first."""
