"""How each event changes a task's state."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from toedac.domain import events as ev
from toedac.domain.errors import Unreadable
from toedac.domain.phases import TARGET_STEP, kind_of, step_for
from toedac.domain.record import Record
from toedac.domain.state import (
    Attempt,
    Episode,
    Focus,
    OpenHandling,
    Session,
    Status,
    TaskState,
    Try,
)

E = TypeVar("E", bound=ev.Event)
Changes = dict[str, Any]
_HANDLERS: dict[type[ev.Event], Callable[[TaskState, Record[Any]], Changes]] = {}
_NOTES_KEPT = 20


def evolve(state: TaskState | None, record: Record[ev.Event]) -> TaskState:
    event = record.data
    if state is None and isinstance(event, ev.TaskCreated):
        return _created(record, event)
    if state is None or record.version != state.version + 1 or type(event) not in _HANDLERS:
        raise Unreadable(
            f"event {record.version} ({record.type}) does not follow in task {record.stream}; "
            "`toedac verify` shows the damage"
        )
    changes = _HANDLERS[type(event)](state, record)
    changes.update(version=record.version, at=record.at, phase=record.phase or state.phase)
    changes["status"], changes["reason"] = standing(state.status, state.reason, event)
    # Only the engine's own events move the clock, so time after a crash is not charged.
    if record.actor.role == "engine":
        changes.setdefault("seconds", state.seconds_at(record.at))
        changes["tick"] = record.at
    return state.model_copy(update=changes)


def fold(state: TaskState | None, records: Iterable[Record[ev.Event]]) -> TaskState | None:
    for record in records:
        state = evolve(state, record)
    return state


def standing(status: Status, reason: str | None, event: ev.Event) -> tuple[Status, str | None]:
    """The status and reason after an event. Projections share this with the fold."""
    if isinstance(event, ev.Suspended | ev.Ended):
        return event.status, event.reason
    if isinstance(event, ev.SessionStarted):
        return "running", None
    if isinstance(event, ev.RequestAnswered | ev.Stopping) and status != "running":
        return "pending", None
    return status, reason


def _created(record: Record[ev.Event], event: ev.TaskCreated) -> TaskState:
    return TaskState(
        id=record.stream,
        thread=event.thread,
        parent=event.parent,
        project=event.project,
        workspace=event.workspace,
        source=event.source,
        spec=event.spec,
        version=record.version,
        at=record.at,
        budget=event.spec.budget,
        variables=event.spec.inputs,
    )


def _on(kind: type[E]) -> Callable[[Callable[[TaskState, Record[E]], Changes]], None]:
    def register(handler: Callable[[TaskState, Record[E]], Changes]) -> None:
        _HANDLERS[kind] = handler

    return register


def _step(state: TaskState, step: str, **changes: Any) -> Changes:
    return {"steps": state.steps.set(step, state.progress(step).model_copy(update=changes))}


def _episode(state: TaskState, step: str, **changes: Any) -> Changes:
    return {"episodes": state.episodes.set(step, state.episodes[step].model_copy(update=changes))}


def _handling(state: TaskState, step: str, **changes: Any) -> Changes:
    handling = state.handling(step)
    return _episode(state, step, handling=handling.model_copy(update=changes)) if handling else {}


def _effect_over(state: TaskState, step: str) -> Changes:
    return {"effects": {key: value for key, value in state.effects.items() if key != step}}


def _answer_spent(state: TaskState, step: str) -> Changes:
    return {"answered": tuple(other for other in state.answered if other != step)}


def _passed(state: TaskState, step: str) -> Changes:
    """With a handling under way, the episode ends at that handling's own event."""
    ended = step in state.episodes and state.handling(step) is None
    episodes = {"episodes": state.episodes.set(step, None)} if ended else {}
    return _step(state, step, status="succeeded") | _answer_spent(state, step) | episodes


@_on(ev.SessionStarted)
def _(state: TaskState, record: Record[ev.SessionStarted]) -> Changes:
    event = record.data
    session = Session(epoch=event.epoch, runner=event.runner)
    return {"epoch": event.epoch, "session": session, "seconds": state.seconds}


@_on(ev.TargetFixed)
def _(state: TaskState, record: Record[ev.TargetFixed]) -> Changes:
    fixed = {"target_version": record.data.target_version, "baseline": record.data.workspace}
    return _passed(state, TARGET_STEP) | fixed


@_on(ev.Probed)
def _(state: TaskState, record: Record[ev.Probed]) -> Changes:
    step = step_for("probe", record.data.probe)
    if record.data.result.verdict == "met":
        return _passed(state, step)
    # If the probe matters, the failure that follows takes it out of "skipped" again.
    return _step(state, step, status="skipped")


@_on(ev.Observed)
def _(state: TaskState, record: Record[ev.Observed]) -> Changes:
    return {"observed": True}


@_on(ev.Estimated)
def _(state: TaskState, record: Record[ev.Estimated]) -> Changes:
    return {"estimated": True}


@_on(ev.Planned)
def _(state: TaskState, record: Record[ev.Planned]) -> Changes:
    return {"plan_version": record.data.plan_version}


@_on(ev.AttemptStarted)
def _(state: TaskState, record: Record[ev.AttemptStarted]) -> Changes:
    event = record.data
    step = event.key.step
    progress = _step(
        state,
        step,
        status="running",
        attempts=event.key.number,
        first_start=state.progress(step).first_start or record.version,
        service=event.process if state.action(event.key.action).service else None,
    )
    return {
        **progress,
        **_answer_spent(state, step),
        "open": state.open.set(step, Attempt(started=event)),
        "effects": {**state.effects, step: event.process},
        "attempts": state.attempts + 1,
        "last_effect": record.at,
        "last_check": None,
    }


@_on(ev.AttemptFinished)
def _(state: TaskState, record: Record[ev.AttemptFinished]) -> Changes:
    event = record.data
    step = event.key.step
    attempt = Attempt(started=state.open[step].started, finished=event) if event.ok else None
    failed = {} if event.ok else _step(state, step, status="failed")
    return {"open": state.open.set(step, attempt)} | _effect_over(state, step) | failed


@_on(ev.ActionChecked)
def _(state: TaskState, record: Record[ev.ActionChecked]) -> Changes:
    step = record.data.key.step
    finished = state.open[step].finished
    changes: Changes = {"open": state.open.set(step, None)}
    if not record.data.passed:
        return changes | _step(state, step, status="failed")
    if finished and finished.outputs:
        changes["variables"] = state.variables | finished.outputs
    return changes | _passed(state, step)


@_on(ev.EffectLost)
def _(state: TaskState, record: Record[ev.EffectLost]) -> Changes:
    step = record.data.step
    was_attempt = state.progress(step).status == "running"
    return _effect_over(state, step) | (_step(state, step, status="unknown") if was_attempt else {})


@_on(ev.ServiceDown)
def _(state: TaskState, record: Record[ev.ServiceDown]) -> Changes:
    return _step(state, step_for("action", record.data.action), status="pending", service=None)


@_on(ev.FixStarted)
def _(state: TaskState, record: Record[ev.FixStarted]) -> Changes:
    effects = {**state.effects, record.data.step: record.data.process}
    return {"effects": effects, "last_effect": record.at, "last_check": None}


@_on(ev.FixFinished)
def _(state: TaskState, record: Record[ev.FixFinished]) -> Changes:
    step = record.data.step
    changes = _effect_over(state, step)
    if record.data.exit_code == 0:
        return changes | _handling(state, step, stage="attempt")
    if kind_of(step) != "action":
        return changes
    used = _step(state, step, attempts=state.progress(step).attempts + 1)
    return changes | used | {"attempts": state.attempts + 1}


@_on(ev.TargetChecked)
def _(state: TaskState, record: Record[ev.TargetChecked]) -> Changes:
    for criterion, result in record.data.results.items():
        if result.proven:
            state = state.model_copy(update=_passed(state, step_for("criterion", criterion)))
    return {
        "steps": state.steps,
        "episodes": state.episodes,
        "answered": state.answered,
        "last_check": record.data,
        "checked_in": state.epoch,
    }


@_on(ev.FailureRecorded)
def _(state: TaskState, record: Record[ev.FailureRecorded]) -> Changes:
    step, failure = record.data.step, record.data.failure
    changes = _step(state, step, status="failed") | _answer_spent(state, step)
    episode = state.episodes.get(step)
    if episode is None:
        begun = Episode(first=record.version, latest=record.version, failure=failure)
        return changes | {"episodes": state.episodes.set(step, begun)}
    if record.data.of_fix:
        return changes
    repeats = episode.repeats + 1 if episode.failure.fingerprint == failure.fingerprint else 1
    return changes | _episode(state, step, latest=record.version, failure=failure, repeats=repeats)


@_on(ev.HandlingStarted)
def _(state: TaskState, record: Record[ev.HandlingStarted]) -> Changes:
    handling = record.data.handling
    chosen = handling.chosen
    runs_fix = chosen.fix is not None and chosen.fix.kind == "run"
    asking = chosen.strategy == "human-interrupt"
    opened = OpenHandling(
        number=handling.number,
        strategy=chosen.strategy,
        fix=chosen.fix,
        fingerprint=state.episodes[handling.step].failure.fingerprint,
        stage="asking" if asking else "fix" if runs_fix else "attempt",
        delay=handling.delay,
        since=state.seconds_at(record.at),
    )
    changes = _episode(state, handling.step, handling=opened) | _answer_spent(state, handling.step)
    return changes | {"handlings": handling.number}


@_on(ev.HandlingFinished)
def _(state: TaskState, record: Record[ev.HandlingFinished]) -> Changes:
    event = record.data
    episode = state.episodes[event.step]
    if episode.handling is None or state.progress(event.step).done:
        return {"episodes": state.episodes.set(event.step, None)}
    tried = Try(
        strategy=event.strategy,
        fix=event.fix,
        fingerprint=episode.handling.fingerprint,
        outcome=event.outcome,
    )
    return _episode(state, event.step, handling=None, tries=(*episode.tries, tried))


@_on(ev.GaveUp)
def _(state: TaskState, record: Record[ev.GaveUp]) -> Changes:
    step = record.data.step
    if kind_of(step) != "probe":
        return _answer_spent(state, step)
    return _step(state, step, status="skipped") | {"episodes": state.episodes.set(step, None)}


@_on(ev.RequestOpened)
def _(state: TaskState, record: Record[ev.RequestOpened]) -> Changes:
    request = record.data.request
    waits = _step(state, request.step, request=request.id) if request.step else {}
    return waits | {"requests": state.requests.set(request.id, request)}


@_on(ev.RequestWithdrawn)
def _(state: TaskState, record: Record[ev.RequestWithdrawn]) -> Changes:
    step = state.requests[record.data.request].step
    freed = _step(state, step, request=None) if step else {}
    return freed | {"requests": state.requests.set(record.data.request, None)}


@_on(ev.RequestAnswered)
def _(state: TaskState, record: Record[ev.RequestAnswered]) -> Changes:
    step, answer = record.data.step, record.data.answer
    changes: Changes = {"requests": state.requests.set(record.data.request, None)}
    if answer.budget:
        changes["budget"] = answer.budget
    if answer.text:
        changes["focus"] = Focus(notes=(*state.focus.notes, answer.text)[-_NOTES_KEPT:])
    if answer.verdict == "reject":
        changes["rejection"] = step or "more time"
    if step is None:
        return changes
    if answer.verdict == "skip":
        skipped = _step(state, step, request=None, status="skipped")
        return changes | skipped | {"open": state.open.set(step, None)}
    changes |= _step(state, step, request=None)
    if answer.verdict == "reject":
        return changes
    changes["answered"] = (*state.answered, step)
    if handling := state.handling(step):
        if handling.stage == "asking":
            runs_fix = answer.fix is not None and answer.fix.kind == "run"
            stage = "fix" if runs_fix else "attempt"
            handling = handling.model_copy(update={"fix": answer.fix, "stage": stage})
        changes |= _episode(state, step, handling=handling, repeats=0)
    return changes


@_on(ev.Stopping)
def _(state: TaskState, record: Record[ev.Stopping]) -> Changes:
    return {"stopping": record.data, "answered": ()}


@_on(ev.UndoStarted)
def _(state: TaskState, record: Record[ev.UndoStarted]) -> Changes:
    step = step_for("action", record.data.action)
    return {"effects": {**state.effects, step: record.data.process}, "last_check": None}


@_on(ev.UndoFinished)
def _(state: TaskState, record: Record[ev.UndoFinished]) -> Changes:
    step = step_for("action", record.data.action)
    return _step(state, step, undone=True) | _effect_over(state, step)


@_on(ev.Suspended)
def _(state: TaskState, record: Record[ev.Suspended]) -> Changes:
    return {"session": None, "seconds": record.data.seconds}


@_on(ev.Ended)
def _(state: TaskState, record: Record[ev.Ended]) -> Changes:
    return {"session": None, "seconds": record.data.seconds}
