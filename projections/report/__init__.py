"""A task's state as `show`, `run` and `resume` print it. It depends on states alone."""

from collections.abc import Iterable, Iterator

from pydantic import AwareDatetime, Field

from toedac.domain.base import Model
from toedac.domain.budget import Budget
from toedac.domain.changes import ChangedFiles
from toedac.domain.checkpoint import Omission
from toedac.domain.completion import missing_evidence
from toedac.domain.events import Origin
from toedac.domain.phases import Phase, step_for
from toedac.domain.state import Status, TaskState
from toedac.domain.text import unpack_path
from toedac.projections.decision import Decision
from toedac.projections.report.parts import (
    ActionReport,
    CriterionReport,
    Descendant,
    FailureReport,
    RequestReport,
    Spent,
    action_reports,
    criterion_report,
)
from toedac.projections.report.standing import (
    FailedUndo,
    StopReport,
    failed_undos,
    failure_of_child,
    stop_of,
)
from toedac.projections.report.worktree import WorktreeReport, worktree_report


class Report(Model):
    """A task at one point of its history."""

    id: str
    """The task's id."""
    thread: str
    """Its thread."""
    parent: str | None
    """The task that it works for."""
    origin: Origin | None
    """Where it was forked from."""
    project: str
    """Its project."""
    label: str | None
    """What it is measured under."""
    workspace: str
    """The folder in which its commands run."""
    worktree: WorktreeReport | None
    """Its own branch, if it has one."""
    commit: str | None
    """The git commit that was checked out when it began to run, if one was recorded."""
    branch: str | None
    """The git branch at that time."""
    goal: str
    """What it is for."""
    status: Status
    """Where it stands."""
    reason: str | None
    """Why it is not running."""
    runner_dead: bool = False
    """Whether its session has lost its runner, whatever `status` says. False at a past point."""
    stopping: StopReport | None = None
    """Set once it is bound to fail or be cancelled."""
    failed_undos: tuple[FailedUndo, ...] = ()
    """Its descendants' included."""
    phase: Phase
    """Where in the loop it is."""
    version: int
    """The last event's version."""
    at: AwareDatetime
    """The last event's time."""
    session: int
    """The latest session's number."""
    criteria: tuple[CriterionReport, ...]
    """What must be proven."""
    missing_evidence: tuple[str, ...]
    """The criteria that are not met."""
    protected_changes: tuple[str, ...]
    """Protected files that the target check found changed, added or deleted."""
    doubtful_changes: tuple[str, ...]
    """Changed files that may be part of a check, though they do not forbid completion."""
    omissions: tuple[str, ...] = ()
    """In words, which artifacts and references are missing or not stored whole, and the like."""
    changes: ChangedFiles | None
    """The files that it has added, changed and deleted; null if they were not recorded."""
    actions: tuple[ActionReport, ...]
    """The plan."""
    command: bool
    """Whether it is a command of `exec`."""
    outside: bool
    """Whether an outside agent drives it."""
    queue: str | None
    """The queue whose workers drive it."""
    failures: tuple[FailureReport, ...]
    """Steps that are failing."""
    children: tuple[str, ...]
    """Tasks that work for this one."""
    descendants: tuple[Descendant, ...]
    """Its children and theirs, depth first."""
    requests: tuple[RequestReport, ...]
    """Open questions, its descendants' included."""
    variables: dict[str, str]
    """Inputs and outputs."""
    budget: Budget
    """What may be spent."""
    spent: Spent
    """What has been spent."""
    warning: str | None = Field(default=None, exclude_if=lambda warning: warning is None)
    """Only in the answer to a call: a note was not kept, or something does less than was asked."""
    permission: str | None = Field(default=None, exclude_if=lambda permission: permission is None)
    """Only after an answer with `always`: the id of the permission."""
    decision: Decision | None = Field(default=None, exclude_if=lambda decision: decision is None)
    """Only when a point of history is asked for, and its event is a decision."""


class ForkReport(Report):
    """A fork, as it was made."""

    left_out: dict[str, Omission]
    """Files that the original had and the new folder lacks, and why."""
    warnings: tuple[str, ...]
    """What may keep it from going as the original did."""


def report(state: TaskState, descendants: Iterable[TaskState]) -> Report:
    below = list(descendants)
    actions = action_reports(state)
    return Report(
        id=state.id,
        thread=state.thread,
        parent=state.parent,
        origin=state.origin,
        project=state.project,
        label=state.label,
        workspace=shown_folder(state),
        worktree=worktree_report(state),
        commit=state.commit,
        branch=state.branch,
        goal=state.spec.target.goal,
        status=state.status,
        reason=state.reason,
        stopping=stop_of(state),
        failed_undos=failed_undos((state, *below)),
        phase=state.phase,
        version=state.version,
        at=state.at,
        session=state.epoch,
        criteria=tuple(criterion_report(state, each) for each in state.spec.target.criteria),
        missing_evidence=tuple(missing_evidence(state)),
        protected_changes=state.last_check.protected_changes if state.last_check else (),
        doubtful_changes=state.last_check.doubtful_changes if state.last_check else (),
        omissions=tuple(_omissions(state)),
        changes=None if state.attached else state.trail.reported,
        actions=actions,
        command=state.attached is not None,
        outside=state.spec.outside,
        queue=state.queue,
        failures=tuple(
            FailureReport(
                step=step, version=e.latest, failure=e.failure, tried=e.tries, untried=e.untried
            )
            for step, e in state.episodes.items()
        ),
        children=state.children,
        descendants=tuple(
            Descendant(
                id=d.id,
                parent=d.parent,
                goal=d.spec.target.goal,
                status=d.status,
                reason=d.reason,
                failure=failure_of_child(d),
            )
            for d in below
        ),
        requests=tuple(
            RequestReport(**dict(request), task=task.id)
            for task in (state, *below)
            for request in task.requests.values()
        ),
        variables=state.variables,
        budget=state.budget,
        spent=Spent(
            attempts=state.attempts,
            seconds=round(state.seconds, 3),
            handlings=state.handlings,
            replans=state.replans,
            rounds=max(
                (state.trace.claims, *(a.round for a in actions if a.attempts and not a.reported))
            ),
            **dict(state.spent),
        ),
    )


def _omissions(state: TaskState) -> Iterator[str]:
    yield from state.baseline.omissions if state.baseline else ()
    for name in state.graph.actions:
        yield from (f"{name}: {o}" for o in state.progress(step_for("action", name)).omissions)


def shown_folder(state: TaskState) -> str:
    return unpack_path(state.workspace).encode(errors="replace").decode()
