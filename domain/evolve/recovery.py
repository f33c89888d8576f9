"""Failures, and what is done about them."""

from __future__ import annotations

from typing import Any

from toedac.domain import cures
from toedac.domain import events as ev
from toedac.domain.evolve.changes import (
    Changes,
    answer_spent,
    effect_over,
    exporting,
    keeping,
    next_stage,
    observing_again,
    on,
    others_worked,
    then,
    with_episode,
    with_handling,
    with_step,
    with_turn,
)
from toedac.domain.failures import Failure
from toedac.domain.fixing import sharing_fix
from toedac.domain.phases import kind_of, name_of
from toedac.domain.progress import Episode, OpenHandling, Try
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.turns import rests_until, seat

_SEEN = 20


@on(ev.FailureRecorded)
def _(state: TaskState, record: Record[ev.FailureRecorded]) -> Changes:
    step, failure = record.data.step, record.data.failure
    if not record.data.of_fix and (turn := state.progress(step).turn):
        state = then(state, with_turn(state, step, error=failure.headline))
        if until := rests_until(failure, turn.place, record.at):
            rests = {**state.focus.rests, seat(name_of(step), turn.place): until}
            state = then(state, {"focus": state.focus.model_copy(update={"rests": rests})})
    changes = with_step(state, step, status="failed") | answer_spent(state, step)
    changes |= keeping(state, "focus")
    if kind_of(step) == "criterion" and not record.data.of_fix:
        changes["ailments"] = cures.failed(state.ailments, step, failure)
    episode = state.episodes.get(step)
    if episode is None:
        begun = Episode(
            first=record.version, latest=record.version, failure=failure, spent=state.spent
        )
        return changes | {"episodes": state.episodes.set(step, begun)}
    if record.data.of_fix:
        return changes
    seen = (*episode.seen[-_SEEN:], *filter(None, [_mark(episode.failure)]))
    stuck = _same(episode.failure, failure) or _mark(failure) in seen
    repeats = episode.repeats + 1 if stuck else 1
    return changes | with_episode(
        state, step, latest=record.version, failure=failure, repeats=repeats, seen=seen, untried=()
    )


def _same(before: Failure, now: Failure) -> bool:
    """Other words alone may be noise, and other files alone may be busywork."""
    moved = before.wording != now.wording and before.workspace != now.workspace
    return (before.fingerprint, before.measure) == (now.fingerprint, now.measure) and not moved


def _mark(failure: Failure) -> str | None:
    return failure.wording and f"{failure.measure} {failure.wording}"


@on(ev.HandlingStarted)
def _(state: TaskState, record: Record[ev.HandlingStarted]) -> Changes:
    handling = record.data.handling
    chosen = handling.chosen
    stages = {"human-interrupt": "asking", "agent-interrupt": "asking", "replan": "replan"}
    taught = chosen.strategy == "human-interrupt" and chosen.fix is not None
    own_stage = None if taught else stages.get(chosen.strategy)
    stage: Any = own_stage or next_stage(chosen.fix, chosen.origin == "agent")
    opened = OpenHandling(
        number=handling.number,
        strategy=chosen.strategy,
        fix=chosen.fix,
        fingerprint=state.episodes[handling.step].failure.fingerprint,
        stage=stage,
        until=handling.until,
        delay=handling.delay,
        since=state.seconds_at(record.at),
        taught=taught,
    )
    changes = with_episode(state, handling.step, handling=opened) | answer_spent(
        state, handling.step
    )
    return changes | {
        **exporting(state, chosen.fix),
        "handlings": handling.number,
        "delegated": state.delegated
        or any(c.origin == "reasoner" for c in (chosen, *handling.others)),
    }


@on(ev.FixStarted)
def _(state: TaskState, record: Record[ev.FixStarted]) -> Changes:
    effects = {**state.effects, record.data.step: record.data.process}
    outdated = {"last_effect": record.at, "last_check": None, "accepted": ()}
    return {"effects": effects, **outdated} | others_worked(state)


@on(ev.FixFinished)
def _(state: TaskState, record: Record[ev.FixFinished]) -> Changes:
    step = record.data.step
    changes = effect_over(state, step)
    if record.data.exit_code == 0:
        for each in sharing_fix(state, step):
            state = then(state, with_handling(state, each, stage="attempt"))
        return changes | keeping(state, "episodes")
    if kind_of(step) != "action":
        return changes
    before = state.progress(step)
    used = with_step(state, step, attempts=before.attempts + 1, number=before.number + 1)
    return changes | used | {"attempts": state.attempts + 1}


@on(ev.Replanning)
def _(state: TaskState, record: Record[ev.Replanning]) -> Changes:
    step = record.data.step
    state = then(state, with_handling(state, step, stage="attempt"))
    changes = {"replans": state.replans + 1, "replanned": step, "estimate": None, "rounds": {}}
    return observing_again(state) | changes


@on(ev.HandlingFinished)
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
        slept=episode.handling.until is not None,
    )
    return with_episode(
        state, event.step, handling=None, tries=(*episode.tries, tried), spent=state.spent
    )


@on(ev.GaveUp)
def _(state: TaskState, record: Record[ev.GaveUp]) -> Changes:
    step = record.data.step
    if kind_of(step) == "criterion":
        untried = record.data.impasse.untried if record.data.impasse else ()
        return with_episode(state, step, untried=untried) | answer_spent(state, step)
    wreck = state.episodes[step].failure if kind_of(step) == "action" else None
    skipped = with_step(state, step, status="skipped", wreck=wreck)
    return skipped | {"episodes": state.episodes.set(step, None)}


on(ev.AgentCured)(lambda state, record: {})
on(ev.FixLearnt)(lambda state, record: {})
