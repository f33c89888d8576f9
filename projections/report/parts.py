"""What a report says of each criterion, action, request, failure and descendant."""

from functools import lru_cache
from typing import Literal

from toedac.domain.base import Model
from toedac.domain.checks import Criterion
from toedac.domain.completion import criterion_status
from toedac.domain.failures import Candidate, Failure
from toedac.domain.phases import step_for
from toedac.domain.progress import StepStatus, Try
from toedac.domain.requests import Request
from toedac.domain.state import Status, TaskState
from toedac.projections.report.standing import (
    ActionStanding,
    ChildFailure,
    standing_of,
)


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
    inherited_from: str | None = None
    """The earlier task of the thread that proved it."""


class ActionReport(Model):
    """Where one action stands."""

    id: str
    """Its name."""
    status: StepStatus
    """How its own work went; unknown if it was cut short."""
    standing: ActionStanding
    """The same, unless it waits for an answer to its child, or its undo command has run."""
    attempts: int
    """Its starts, and the fix commands that failed."""
    round: int
    """Its latest round."""
    child: str | None
    """Its latest child task."""
    reported: bool = False
    """Whether all this is only an outside agent's word."""


class RequestReport(Request):
    """An open question."""

    task: str
    """The task that asks: this one, or a descendant."""


class Descendant(Model):
    """A task below this one."""

    id: str
    """Its id."""
    parent: str | None
    """The task that it works for."""
    goal: str
    """What it is for."""
    status: Status
    """Where it stands."""
    reason: str | None
    """Why it is not running."""
    failure: ChildFailure | None = None
    """Its latest failure, unless it has recovered."""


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
    untried: tuple[Candidate, ...] = ()
    """For a criterion: what is known, and could not run unattended. The best first."""


class Spent(Model):
    """What the task has used."""

    attempts: int
    """Over all actions."""
    seconds: float
    """Running time."""
    handlings: int
    """Tries at recovering."""
    replans: int
    """New plans."""
    rounds: int
    """The highest round that an action has reached, or an outside agent's claims."""
    children: int
    """Tasks created, on all levels."""
    tokens: int
    """Of models and agents, those of children that have returned included."""
    usd: float
    """Their cost, as far as it is known."""


def criterion_report(state: TaskState, criterion: Criterion) -> CriterionReport:
    name = criterion.id
    result = state.last_check.results.get(name) if state.last_check else None
    kept = state.heritage.criteria.get(name) if state.heritage else None
    return CriterionReport(
        id=name,
        status=criterion_status(state, criterion),
        detail=result.detail if result else None,
        observed=result.observed if result else {},
        evidence=tuple(item.hash for item in result.evidence) if result else (),
        inherited_from=kept.proof.task if kept else None,
    )


def action_reports(state: TaskState) -> tuple[ActionReport, ...]:
    """The plan's actions, and then the steps that an outside agent has named."""
    planned = tuple(_action(state, name) for name in state.graph.actions)
    return planned + tuple(
        ActionReport(
            id=s.id,
            status=s.status,
            standing=s.status,
            attempts=s.attempts,
            round=1,
            child=None,
            reported=True,
        )
        for s in state.trace.steps
    )


# A replay reports one plan again and again, and few of its actions differ from point to point.
_shared_action = lru_cache(maxsize=2**16)(ActionReport)


def _action(state: TaskState, name: str) -> ActionReport:
    progress = state.progress(step_for("action", name))
    status = progress.status
    if state.final and status in ("pending", "running"):
        status = "skipped" if status == "pending" else "unknown"
    return _shared_action(
        id=name,
        status=status,
        standing=standing_of(progress, status),
        attempts=progress.attempts,
        round=progress.round,
        child=progress.child,
    )
