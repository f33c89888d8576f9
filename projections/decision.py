"""What experience knew at a decision, and why it went that way. It comes from events alone."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from pydantic import AwareDatetime

from toedac.domain import events as ev
from toedac.domain.base import Model
from toedac.domain.failures import ASKING, OWNER, Candidate, Failure, Lookup, Outcome, Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.record import Record
from toedac.domain.requests import Answer, Request
from toedac.projections.narrate.reasons import (
    SEARCHES,
    was_explored,
    why_chosen,
    why_estimated,
    why_stopped,
)
from toedac.projections.queries import SQL
from toedac.storage.log import Log

DECISIONS = (ev.HandlingStarted.name, ev.Estimated.name, ev.GaveUp.name, ev.Stopping.name)
_NO_PART = "played no part"


class Hindsight(Model):
    """How a choice turned out."""

    version: int
    """The event that recorded it."""
    outcome: Outcome
    """What became of the failure."""
    seconds: float
    """The running time that it cost."""
    fix: Remedy | None
    """The command that was tried, a person's included."""
    answer: Answer | None
    """What the owner or the parent said, if they were asked."""


class Decision(Model):
    """A choice of recovery, an estimate or a stop, with what it rested on."""

    task: str
    """The task that decided."""
    version: int
    """The event that recorded it."""
    at: AwareDatetime
    """When."""
    kind: Literal["recovery", "escalation", "estimate", "stop"]
    """Trying something unattended, asking, weighing the whole task, or trying no more."""
    why: str
    """The reason, in one sentence."""
    lookup: Lookup
    """How experience was searched."""
    searched: str
    """The same, in words."""
    step: str | None = None
    """What had failed, as kind:id."""
    failure: Failure | None = None
    """How it had failed."""
    failure_version: int | None = None
    """The event that recorded the failure."""
    place: int | None = None
    """Counts the tries on this run of failures from 1."""
    policy: str | None = None
    """The name and version of the policy that chose."""
    candidates: tuple[Candidate, ...] = ()
    """The chosen one, then the others, best first."""
    untried: tuple[Candidate, ...] = ()
    """At a stop, what was known and could not be tried."""
    explored: bool = False
    """Whether a random draw passed over the favourite, or there was none."""
    request: Request | None = None
    """An escalation's question."""
    forecast: Forecast | None = None
    """What an estimate learnt from similar tasks."""
    risks: tuple[str, ...] = ()
    """What an estimate warned of."""
    ending: Hindsight | None = None
    """Hindsight: how the choice turned out, if it has."""
    task_ended: Literal["completed", "failed", "cancelled"] | None = None
    """Hindsight: how the task ended, if it has."""


def explain(log: Log, task: str, version: int, hindsight: bool = True) -> Decision | None:
    """None if that event is no decision. Without ``hindsight`` the answer never changes."""
    record = record_at(log, task, version)
    if isinstance(record.data, ev.HandlingStarted):
        decision = _choice(log, record, record.data)
    elif isinstance(record.data, ev.Estimated):
        decision = _estimate(record, record.data)
    elif isinstance(record.data, ev.GaveUp | ev.Stopping):
        decision = _stop(log, record, record.data)
    else:
        return None
    if not hindsight:
        return decision
    last = record_at(log, task, log.last_version(task)).data
    ended = last.status if isinstance(last, ev.Ended) else None
    ending = _ending(log, decision) if decision.candidates else None
    return decision.model_copy(update={"ending": ending, "task_ended": ended})


def record_at(log: Log, task: str, version: int) -> Record[ev.Event]:
    [entry] = log.entries(task, version - 1, version)
    return entry.record


def _estimate(record: Record[ev.Event], event: ev.Estimated) -> Decision:
    return Decision(
        task=record.stream,
        version=record.version,
        at=record.at,
        kind="estimate",
        why=why_estimated(event),
        lookup=event.forecast.lookup,
        searched=SEARCHES[event.forecast.lookup],
        forecast=event.forecast,
        risks=event.risks,
    )


def _stop(log: Log, record: Record[ev.Event], event: ev.GaveUp | ev.Stopping) -> Decision:
    decision = Decision(
        task=record.stream,
        version=record.version,
        at=record.at,
        kind="stop",
        why=why_stopped(event),
        lookup="empty",
        searched=_NO_PART,
    )
    if not (impasse := event.impasse):
        return decision
    failed = record_at(log, record.stream, impasse.failure).data
    weighed = dict(impasse) | {
        "searched": SEARCHES[impasse.lookup],
        "failure": failed.failure if isinstance(failed, ev.FailureRecorded) else None,
        "failure_version": impasse.failure,
    }
    return decision.model_copy(update=weighed)


def _choice(log: Log, record: Record[ev.Event], event: ev.HandlingStarted) -> Decision:
    handling, task = event.handling, record.stream
    failed = record_at(log, task, handling.failure).data
    asks = handling.chosen.strategy in ASKING and not handling.chosen.fix
    # The question is stored together with the choice, so it is no hindsight.
    following = [e.record.data for e in log.entries(task, record.version, record.version + asks)]
    request = next((e.request for e in following if isinstance(e, ev.RequestOpened)), None)
    return Decision(
        task=task,
        version=record.version,
        at=record.at,
        kind="escalation" if asks else "recovery",
        why=why_chosen(handling, request),
        lookup=handling.lookup,
        searched=_NO_PART if handling.policy == OWNER else SEARCHES[handling.lookup],
        step=handling.step,
        failure=failed.failure if isinstance(failed, ev.FailureRecorded) else None,
        failure_version=handling.failure,
        place=handling.place,
        policy=handling.policy,
        candidates=(handling.chosen, *handling.others),
        explored=was_explored(handling),
        request=request,
    )


def _ending(log: Log, decision: Decision) -> Hindsight | None:
    # A step has one handling at a time, so the next to finish is this one.
    finishes = _later(log, decision, ev.HandlingFinished)
    for version, event in finishes:
        if isinstance(event, ev.HandlingFinished) and event.step == decision.step:
            return Hindsight(
                version=version,
                outcome=event.outcome,
                seconds=event.seconds,
                fix=event.fix,
                answer=_answer(log, decision, version),
            )
    return None


def _answer(log: Log, decision: Decision, until: int) -> Answer | None:
    if decision.request is None:
        return None
    answers = _later(log, decision, ev.RequestAnswered)
    for _, event in takewhile(lambda found: found[0] <= until + 1, answers):
        if isinstance(event, ev.RequestAnswered) and event.request == decision.request.id:
            return event.answer
    return None


def _later(log: Log, decision: Decision, kind: type[ev.Event]) -> Iterator[tuple[int, ev.Event]]:
    version = decision.version
    while rows := log.database.rows(SQL["next_of_type"], [decision.task, version, kind.name]):
        version = rows[0]["version"]
        yield version, record_at(log, decision.task, version).data
