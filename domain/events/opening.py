"""From a task's creation to its plan."""

from typing import Literal

from pydantic import Field

from toedac.domain.attached import Presence
from toedac.domain.base import Digest
from toedac.domain.checks import Attachment, CheckResult, Criterion
from toedac.domain.events.base import Blobs, Event, cited
from toedac.domain.forecast import Forecast
from toedac.domain.grant import Grant
from toedac.domain.helpers import Usage
from toedac.domain.heritage import Heritage
from toedac.domain.plan import Plan, Probe
from toedac.domain.spec import Target, TaskSpec, Written
from toedac.domain.worktree import Worktree


class ThreadOpened(Event, name="thread.opened"):
    """A line of work began."""

    title: str
    """The first task's goal."""
    project: str
    """The first task's project."""


class TaskJoined(Event, name="thread.task_joined"):
    """A task became part of the thread."""

    task: str
    """Its id."""
    origin: str | None = None
    """The task of which it is a fork."""


class TaskCreated(Event, name="task.created", phase="target", version=2):
    """The owner authorised a task. Its file is frozen from here on."""

    thread: str
    """The thread it belongs to."""
    parent: str | None = None
    """The task that it works for."""
    project: str
    """The project it belongs to."""
    workspace: str
    """The folder in which its commands run."""
    source: str | None = None
    """The task file's path."""
    spec: TaskSpec
    """The task, with defaults and command-line settings applied."""
    heritage: Heritage | None = None
    """What `continue` took over from the thread. The spec includes its criteria and limits."""
    library: dict[str, Written] = Field(default_factory=dict)
    """The child tasks that it can lead to, by the names that its actions use."""
    ceilings: tuple[Grant, ...] = ()
    """Its ancestors' grants, which its own cannot exceed."""
    suspects: dict[str, str] = Field(default_factory=dict)
    """By child file, an earlier child whose helpers may have changed its protected files."""
    predecessor: str | None = None
    """The suspect for this task's own file. Protected files are compared with its start."""
    overrides: tuple[str, ...] = ()
    """The inputs that were set from outside the file, which `amend` keeps."""
    proposal: Target | None = None
    """The target of an outside agent that opened it, if the owner has yet to confirm that."""
    worktree: Worktree | None = None
    """Its own branch, if it has one."""
    attached: Presence | None = None
    """Set for a command that `exec` runs: "terminal" if a person was at one."""
    label: str | None = None
    """Names the way of working that it is measured under."""


class Amended(Event, name="task.amended", phase="target", version=2):
    """The owner replaced the task's file."""

    spec: TaskSpec
    """The task from here on."""
    heritage: Heritage | None = None
    """What it still has from its thread."""
    library: dict[str, Written] = Field(default_factory=dict)
    """Its child tasks."""
    source: str | None = None
    """The file's path."""


class TargetProposed(Event, name="target.proposed", phase="target"):
    """The reasoner sharpened a goal. It counts only once the owner has confirmed it."""

    target: Target
    """The goal and its criteria."""


class TargetFixed(Event, name="target.fixed", phase="target", version=2):
    """Success is defined, and the workspace's starting state is known."""

    target_version: int
    """Evidence counts only for the version on which it was taken."""
    criteria: tuple[str, ...]
    """The ids of what must be proven."""
    workspace: Digest
    """The manifest against which protected files are compared."""
    references: tuple[Attachment, ...] = ()
    """The reference files as they were."""
    protect: tuple[str, ...] = ()
    """The owner's patterns."""
    checkers: tuple[str, ...] = ()
    """Patterns that are protected too once a reasoner or an agent has done any of the work."""
    watched: tuple[str, ...] = ()
    """Patterns of files that may be checkers or may be the work, so that a change is only named."""
    scripts: tuple[str, ...] = ()
    """The scripts of package.json that the checks run."""
    essences: dict[str, str] = Field(default_factory=dict)
    """For package.json and its like, a hash of the part that can steer a checker."""
    originals: Digest | None = None
    """An archive of the files that `diff` criteria compare with."""
    commit: str | None = None
    """The git commit that was checked out in the workspace, if any."""
    branch: str | None = None
    """Its branch, unless HEAD was detached."""
    omissions: tuple[str, ...] = ()
    """References that are not stored whole, and where the search for checkers met a limit."""

    def blobs(self) -> Blobs:
        yield "workspace at the start", self.workspace
        if self.originals:
            yield "files at the start", self.originals
        yield from ((f"reference: {item.name}", item.hash) for item in self.references)


class ProbesChosen(Event, name="observe.chose", phase="observe"):
    """The reasoner said what to look at."""

    probes: tuple[Probe, ...]
    """Those that will run."""
    refused: tuple[str, ...] = ()
    """Those that the grant does not cover."""


class Probed(Event, name="observe.probed", phase="observe"):
    """A probe ran."""

    probe: str
    """Its id."""
    result: CheckResult
    """What it found."""

    def blobs(self) -> Blobs:
        return cited(f"probe {self.probe}", self.result)


class Observed(Event, name="observe.finished", phase="observe"):
    """All the facts are in."""

    probes: int
    """How many probes there were."""


class Estimated(Event, name="estimate.made", phase="estimate"):
    """The task was weighed against experience."""

    verdict: Literal["go", "observe", "ask"]
    """Go on, observe more first, or ask the owner."""
    question: str | None = None
    """What is not known."""
    risks: tuple[str, ...] = ()
    """What the owner may want to know."""
    forecast: Forecast
    """How similar tasks went."""


class Planned(Event, name="decide.planned", phase="decide"):
    """An action graph was adopted."""

    plan_version: int
    """Counts plans from 1."""
    source: Literal["file", "reasoner", "agent"]
    """Who wrote the new actions."""
    actions: int
    """How many are to run."""
    plan: Plan | None = None
    """Absent if it is the task file's, unchanged."""
    criteria: tuple[Criterion, ...] = ()
    """Criteria that the reasoner added, which make a new version of the target."""
    remarks: tuple[str, ...] = ()
    """What of the proposal was left out, and why."""


class ReasonerCalled(Event, name="reasoner.called"):
    """A model or a Decide endpoint was asked."""

    purpose: str
    """What for."""
    reasoner: str
    """Which."""
    prompt: Digest
    """What was sent."""
    reply: Digest | None = None
    """What came back."""
    usage: Usage
    """What it cost."""
    seconds: float
    """How long it took."""
    failure_class: str | None = None
    """Set if the call failed."""
    error: str | None = None
    """How it failed."""

    def blobs(self) -> Blobs:
        yield f"reasoner, {self.purpose}: prompt", self.prompt
        if self.reply:
            yield f"reasoner, {self.purpose}: reply", self.reply
