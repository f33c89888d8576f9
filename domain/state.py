"""What is known about a task after some of its events. It grows with the plan, not with history."""

from datetime import datetime
from functools import reduce
from typing import Literal

from pydantic import AwareDatetime, Field

from toedac.domain.attached import Presence
from toedac.domain.base import Model
from toedac.domain.budget import Budget, Spend
from toedac.domain.changes import FileTrail
from toedac.domain.checks import CheckResult
from toedac.domain.cures import Ailment
from toedac.domain.events import Estimated, Origin, Stopping, TargetChecked, TargetFixed
from toedac.domain.frozenmap import FrozenMap
from toedac.domain.grant import Grant
from toedac.domain.heritage import Heritage
from toedac.domain.permissions import FixPermission
from toedac.domain.phases import Phase, step_for
from toedac.domain.plan import Action, Graph, Plan, Probe, Stop
from toedac.domain.progress import Attempt, Episode, Focus, OpenHandling, Progress, Rounds, Session
from toedac.domain.requests import Request
from toedac.domain.spec import Target, TaskSpec, Written
from toedac.domain.trace import Trace
from toedac.domain.work import AttemptKey, Process
from toedac.domain.worktree import Worktree

Status = Literal[
    "pending",
    "running",
    "sleeping",
    "paused",
    "needs_input",
    "insufficient_evidence",
    "completed",
    "failed",
    "cancelled",
]
FINAL = ("completed", "failed", "cancelled")


class TaskState(Model):
    """A task after some of its events."""

    id: str
    """The task's id."""
    thread: str
    """Its thread."""
    parent: str | None = None
    """The task that it works for."""
    project: str
    """Its project."""
    label: str | None = None
    """What it is measured under, as are its children and forks."""
    workspace: str
    """The folder in which its commands run."""
    worktree: Worktree | None = None
    """Its own branch, if it has one."""
    commit: str | None = None
    """The git commit that was checked out when it began to run. A fork has none of its own."""
    branch: str | None = None
    """The git branch at that time."""
    source: str | None = None
    """The task file's path."""
    spec: TaskSpec
    """The task as authorised."""
    heritage: Heritage | None = None
    """What it has from its thread, if it is a follow-up."""
    library: dict[str, Written] = Field(default_factory=dict)
    """The child tasks that it can lead to."""
    ceilings: tuple[Grant, ...] = ()
    """Its ancestors' grants."""
    permissions: tuple[FixPermission, ...] = ()
    """Those of its project that were in force when it last had a failure to handle."""
    suspects: dict[str, str] = Field(default_factory=dict)
    """By child file, an earlier child whose helpers may have changed its protected files."""
    predecessor: str | None = None
    """The suspect for this task's own file."""
    overrides: tuple[str, ...] = ()
    """The inputs that were set from outside the file."""
    origin: Origin | None = None
    """Where it was forked from."""
    attached: Presence | None = None
    """Set for a command that `exec` runs: "terminal" if a person was at one."""
    started_in_forks: dict[str, str] = Field(default_factory=dict)
    """By step, a fork that is known to have started that `once` action."""
    version: int
    """The last event's version."""
    at: AwareDatetime
    """The last event's time."""
    status: Status = "pending"
    """Where the task stands."""
    reason: str | None = None
    """Why it is not running."""
    phase: Phase = "target"
    """Where in the loop it is."""
    epoch: int = 0
    """The latest session's number."""
    session: Session | None = None
    """The session that has not ended, though its runner may have died."""
    focus: Focus = Field(default_factory=Focus)
    """What carries over between sessions."""
    budget: Budget
    """The present totals."""
    seconds: float = 0.0
    """Running time spent."""
    tick: AwareDatetime | None = None
    """The moment up to which that is counted."""
    attempts: int = 0
    """Attempts spent, over all actions."""
    handlings: int = 0
    """Handlings begun."""
    replans: int = 0
    """New plans asked for."""
    spent: Spend = Field(default_factory=Spend)
    """Its own spending, and that of the children that have returned."""
    reserved: dict[str, Spend] = Field(default_factory=dict)
    """The shares of those that have not, and of agents' turns, by step."""
    children: tuple[str, ...] = ()
    """Its child tasks, oldest first."""
    outputs: dict[str, str] = Field(default_factory=dict)
    """Of the actions that passed."""
    exported: dict[str, str] = Field(default_factory=dict)
    """The variables that fixes have set."""
    proposal: Target | None = None
    """A target that awaits the owner's word."""
    target_version: int = 0
    """0 until the target is fixed."""
    baseline: TargetFixed | None = None
    """The workspace at the start, and what is protected in it."""
    trail: FileTrail = Field(default_factory=FileTrail)
    """The checkpoints between which it has worked, and what it has changed."""
    left: dict[str, TargetFixed] = Field(default_factory=dict)
    """The same for each worktree that the task has moved out of, its first one first."""
    came_from: str | None = None
    """The one that the baseline is of, until the target is fixed in a new one."""
    stage: Literal["target", "observe", "estimate", "plan", "review", "work"] = "target"
    """What is to be done next. A new plan or an amended file takes it back."""
    chosen_probes: tuple[Probe, ...] | None = None
    """The reasoner's, once it has chosen for this visit to Observe."""
    facts: dict[str, CheckResult] = Field(default_factory=dict)
    """What the latest probes showed."""
    survey: dict[str, CheckResult] | None = None
    """What the criteria last showed, whatever has happened since."""
    ailments: dict[str, Ailment] = Field(default_factory=dict)
    """The criteria that an agent may yet be seen to cure, by step."""
    estimate: Estimated | None = None
    """The latest estimate."""
    plan_version: int = 0
    """0 until a plan is adopted."""
    plan: Plan | None = None
    """Absent while it is the task file's."""
    rewritten: tuple[str, ...] = ()
    """Child tasks that an amendment has outdated, until the plan is adopted again."""
    changed_inputs: tuple[str, ...] = ()
    """The same for inputs to which it has given another value."""
    replanned: str | None = None
    """The step whose failure led to the latest new plan."""
    round: int = 1
    """The plan's round."""
    rounds: dict[str, Rounds] = Field(default_factory=dict)
    """The stop policy's measurements, by action; the plan's have an empty key."""
    resets: int = 0
    """How often finished actions became pending again."""
    delegated: bool = False
    """Whether a reasoner or an agent has done any of the work."""
    answered_by_reasoner: bool = False
    """Whether the reasoner has replied in this session, or in one that only slept."""
    unserved: int = 0
    """How many calls running its provider has turned away."""
    trace: Trace = Field(default_factory=Trace)
    """What an outside agent has said."""
    steps: FrozenMap[Progress] = Field(default_factory=FrozenMap)
    """Every step that has left "pending"."""
    open: FrozenMap[Attempt] = Field(default_factory=FrozenMap)
    """Unsettled attempts, by step."""
    effects: dict[str, Process | None] = Field(default_factory=dict)
    """Attempts, fixes and undos with an intent and no result, by step."""
    episodes: FrozenMap[Episode] = Field(default_factory=FrozenMap)
    """Steps that are failing."""
    requests: FrozenMap[Request] = Field(default_factory=FrozenMap)
    """Open requests, by id."""
    answered: tuple[str, ...] = ()
    """Steps with a person's word that has not been acted on."""
    cleared: tuple[str, ...] = ()
    """Ungranted actions that the owner has approved with the plan, until they start."""
    accepted: tuple[str, ...] = ()
    """Human criteria, and the result, that the owner has accepted since the last action."""
    notified: tuple[str, ...] = ()
    """The latest requests of which the owner was told."""
    pause_requested: bool = False
    """Whether the runner should stop for now."""
    queue: str | None = None
    """The queue whose workers drive it."""
    held: bool = False
    """Whether the owner has paused it, so that workers leave it alone."""
    wakes: AwareDatetime | None = None
    """When a worker is to wake it."""
    rejection: str | None = None
    """What a person rejected. The task fails once other answers are acted on."""
    last_effect: AwareDatetime | None = None
    """When the latest action or fix started."""
    last_check: TargetChecked | None = None
    """The target check, if no action or fix has started since."""
    checked_in: int = 0
    """The session that took it."""
    stopping: Stopping | None = None
    """Set once the task is bound to fail or be cancelled."""

    @property
    def final(self) -> bool:
        return self.status in FINAL

    @property
    def clock_runs(self) -> bool:
        return self.session is not None and self.status != "sleeping"

    def seconds_at(self, moment: datetime) -> float:
        """The running time, for a runner that is still at work at that moment."""
        running = (moment - self.tick).total_seconds() if self.clock_runs and self.tick else 0.0
        return round(self.seconds + max(running, 0.0), 6)

    def progress(self, step: str) -> Progress:
        return self.steps.get(step) or _UNTOUCHED

    @property
    def looks_done(self) -> bool:
        """Whether the machine's part of every criterion held when it was last looked at."""
        results = (self.survey or {}).values()
        return bool(results) and all(r.verdict in ("met", "deferred") or r.judged for r in results)

    @property
    def variables(self) -> dict[str, str]:
        return self.spec.inputs | self.outputs | self.exported

    @property
    def graph(self) -> Graph:
        return (self.plan or self.spec).graph

    @property
    def probes(self) -> dict[str, Probe]:
        return {probe.id: probe for probe in (*self.spec.observe, *(self.chosen_probes or ()))}

    @property
    def committed(self) -> Spend:
        """What is spent or reserved."""
        return reduce(Spend.plus, self.reserved.values(), self.spent)

    def awaited(self) -> dict[str, str]:
        """The children that wait for an answer, by step."""
        steps = {*self.open, *self.episodes} if self.children else ()
        return {s: p.child for s in sorted(steps) if (p := self.progress(s)).awaiting and p.child}

    def action(self, name: str) -> Action:
        return self.graph.actions[name]

    def others_done(self, step: str | None) -> bool:
        """Whether every action but that step is finished."""
        steps = (step_for("action", name) for name in self.graph.actions)
        return all(other == step or self.progress(other).done for other in steps)

    def stop_for(self, action: Action) -> Stop | None:
        return action.stop or self.spec.stop

    def handling(self, step: str) -> OpenHandling | None:
        episode = self.episodes.get(step)
        return episode.handling if episode else None

    def next_key(self, action: Action) -> AttemptKey:
        progress = self.progress(step_for("action", action.id))
        number, plan = progress.number + 1, self.plan_version
        return AttemptKey(action=action.id, plan=plan, round=progress.round, number=number)


_UNTOUCHED = Progress.model_construct()
