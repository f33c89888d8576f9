"""A task's state as `show`, `run` and `resume` print it. It depends on the state alone."""

from typing import Literal

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.completion import criterion_status, missing_evidence
from toedac.domain.failures import Failure
from toedac.domain.phases import Phase, step_for
from toedac.domain.requests import Request
from toedac.domain.spec import Budget
from toedac.domain.state import Status, StepStatus, TaskState, Try
from toedac.domain.text import unpack_path


class CriterionReport(Model):
    """Where one criterion stands."""

    id: str
    """Its name."""
    status: Literal["met", "unmet", "unchecked"]
    """Unchecked also if an action has run since, or the checker could not run."""
    detail: str | None
    """The finding in one line."""
    observed: dict[str, int | float | str | bool]
    """Measured values."""
    evidence: tuple[str, ...]
    """Hashes that `toedac evidence` prints."""


class ActionReport(Model):
    """Where one action stands."""

    id: str
    """Its name."""
    status: StepStatus
    """Unknown if it was cut short."""
    attempts: int
    """Its starts, and the fix commands that failed."""


class FailureReport(Model):
    """A failure that has not been recovered from."""

    step: str
    """The step, as kind:id."""
    version: int
    """The event that recorded it."""
    failure: Failure
    """What went wrong."""
    tried: tuple[Try, ...]
    """What has been tried against it."""


class Spent(Model):
    """What the task has used."""

    attempts: int
    """Over all actions."""
    seconds: float
    """Running time."""
    handlings: int
    """Tries at recovering."""


class Report(Model):
    """A task at one point of its history."""

    id: str
    """The task's id."""
    thread: str
    """Its thread."""
    parent: str | None
    """The task that it works for."""
    project: str
    """Its project."""
    workspace: str
    """The folder in which its commands run."""
    goal: str
    """What it is for."""
    status: Status
    """Where it stands."""
    reason: str | None
    """Why it is not running."""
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
    actions: tuple[ActionReport, ...]
    """The plan."""
    failures: tuple[FailureReport, ...]
    """Steps that are failing."""
    children: tuple[str, ...]
    """Tasks that work for this one."""
    requests: tuple[Request, ...]
    """Open questions."""
    variables: dict[str, str]
    """Inputs and outputs."""
    budget: Budget
    """What may be spent."""
    spent: Spent
    """What has been spent."""


def report(state: TaskState) -> Report:
    return Report(
        id=state.id,
        thread=state.thread,
        parent=state.parent,
        project=state.project,
        workspace=unpack_path(state.workspace).encode(errors="replace").decode(),
        goal=state.spec.target.goal,
        status=state.status,
        reason=state.reason,
        phase=state.phase,
        version=state.version,
        at=state.at,
        session=state.epoch,
        criteria=tuple(_criterion(state, criterion.id) for criterion in state.spec.target.criteria),
        missing_evidence=tuple(missing_evidence(state)),
        protected_changes=state.last_check.protected_changes if state.last_check else (),
        actions=tuple(_action(state, action) for action in state.spec.graph.actions),
        failures=tuple(
            FailureReport(step=step, version=e.latest, failure=e.failure, tried=e.tries)
            for step, e in state.episodes.items()
        ),
        children=(),
        requests=tuple(state.requests.values()),
        variables=state.variables,
        budget=state.budget,
        spent=Spent(
            attempts=state.attempts, seconds=round(state.seconds, 3), handlings=state.handlings
        ),
    )


def _criterion(state: TaskState, name: str) -> CriterionReport:
    result = state.last_check.results.get(name) if state.last_check else None
    return CriterionReport(
        id=name,
        status=criterion_status(state, name),
        detail=result.detail if result else None,
        observed=result.observed if result else {},
        evidence=tuple(item.hash for item in result.evidence) if result else (),
    )


def _action(state: TaskState, name: str) -> ActionReport:
    progress = state.progress(step_for("action", name))
    status = progress.status
    if state.final and status in ("pending", "running"):
        status = "skipped" if status == "pending" else "unknown"
    return ActionReport(id=name, status=status, attempts=progress.attempts)
