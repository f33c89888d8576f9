"""Act and Check, and rounds of them."""

from __future__ import annotations

from toedac.domain import cures
from toedac.domain import events as ev
from toedac.domain.budget import Spend
from toedac.domain.completion import outdated_acceptances
from toedac.domain.evolve.changes import (
    Changes,
    answer_spent,
    effect_over,
    keeping,
    no_longer_exporting,
    on,
    others_worked,
    passed,
    spending,
    then,
    with_handling,
    with_step,
    with_turn,
)
from toedac.domain.helpers import Conversation, Usage
from toedac.domain.phases import METRIC_STEP, name_of, step_for
from toedac.domain.planning import repeats_in_rounds
from toedac.domain.progress import Attempt, Rounds, TakenTurn
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.turns import seat

_VALUES_KEPT = 100


@on(ev.AttemptStarted)
def _(state: TaskState, record: Record[ev.AttemptStarted]) -> Changes:
    event = record.data
    step, action = event.key.step, state.action(event.key.action)
    before, handling = state.progress(step), state.handling(step)
    slept = handling is not None and handling.until is not None
    changes = with_step(
        state,
        step,
        status="running",
        number=event.key.number,
        attempts=before.attempts + (not slept),
        first_start=(not before.undone and before.first_start) or record.version,
        undone=False,
        service=event.process if action.service else None,
        up=None,
        wreck=None,
        child=event.child or before.child,
        charged=None if event.child not in (None, before.child) else before.charged,
        child_waits=False,
        awaiting=None,
        turn=_taken(state, event),
    )
    if event.share:
        changes["reserved"] = {**state.reserved, step: event.share}
    if event.child is None:
        changes["effects"] = {**state.effects, step: event.process}
    elif event.child != before.child:  # It has a history of its own, so it is never "unknown".
        changes["children"] = (*state.children, event.child)
        changes["spent"] = state.spent.plus(Spend(children=1))
    # Bringing a service back up changes nothing that the owner has accepted.
    restart = action.service and before.first_start and before.status == "pending"
    proposed = state.plan is not None and action.id in state.plan.proposed
    return (
        changes
        | answer_spent(state, step)
        | {
            "open": state.open.set(step, Attempt(started=event, at=record.at)),
            "attempts": state.attempts + (not slept),
            "cleared": tuple(name for name in state.cleared if name != action.id),
            "accepted": state.accepted if restart else (),
            "delegated": state.delegated or proposed or action.agent is not None,
            "last_effect": record.at,
            "last_check": None,
        }
    )


def _taken(state: TaskState, event: ev.AttemptStarted) -> TakenTurn | None:
    if event.prompt is None:
        return None
    place, needed = event.fallback or 0, not state.looks_done
    return TakenTurn(key=event.key, place=place, files=event.files, needed=needed)


@on(ev.AttemptFinished)
def _(state: TaskState, record: Record[ev.AttemptFinished]) -> Changes:
    event = record.data
    step = event.key.step
    attempt = state.open[step].model_copy(update={"finished": event}) if event.ok else None
    state = then(state, with_turn(state, step, said=event.said, exit_code=event.exit_code))
    up = with_step(state, step, up=event.up) if event.up else keeping(state, "steps")
    failed = up if event.ok else with_step(state, step, status="failed")
    turn = _turn(state, event.key.action, event.usage, event.conversation)
    by_agent = state.open[step].started.prompt is not None
    turn |= (
        {"ailments": cures.agent_worked(state.ailments, event.said)}
        if by_agent
        else others_worked(state)
    )
    return {"open": state.open.set(step, attempt)} | effect_over(state, step) | failed | turn


def _turn(state: TaskState, action: str, usage: Usage | None, name: str | None) -> Changes:
    """What a coding agent spent, and the conversation that its next turn goes on with."""
    changes = spending(state, usage)
    if (step := step_for("action", action)) in state.reserved and step in state.effects:
        changes["reserved"] = {key: share for key, share in state.reserved.items() if key != step}
    if name is None:
        return changes
    conversations = dict(state.focus.conversations)
    taken = state.progress(step).turn
    key = seat(action, taken.place if taken else 0)
    earlier = conversations.pop(key, None)
    if name:
        before = earlier.usage if earlier and earlier.id == name else Usage()
        conversations[key] = Conversation(id=name, usage=before.plus(usage or Usage()))
    focus = state.focus.model_copy(update={"conversations": conversations})
    return changes | {"focus": focus}


@on(ev.ActionChecked)
def _(state: TaskState, record: Record[ev.ActionChecked]) -> Changes:
    step = record.data.key.step
    finished = None if record.data.broken_turn else state.open[step].finished
    changes: Changes = {"open": state.open.set(step, None)}
    if not record.data.passed:
        return changes | with_step(state, step, status="failed")
    if record.data.broken_turn and step in state.open:  # A lost turn had no ending to say so.
        changes["ailments"] = cures.agent_worked(state.ailments, None)
    if finished and finished.outputs:
        changes["outputs"] = state.outputs | finished.outputs
        changes |= no_longer_exporting(state, finished.outputs)
    return changes | passed(state, step, omissions=record.data.omissions)


@on(ev.EffectLost)
def _(state: TaskState, record: Record[ev.EffectLost]) -> Changes:
    event, step = record.data, record.data.step
    changes = effect_over(state, step) | _turn(
        state, name_of(step), event.usage, event.conversation
    )
    was_attempt = state.progress(step).status == "running"
    return changes | (with_step(state, step, status="unknown") if was_attempt else {})


@on(ev.ServiceDown)
def _(state: TaskState, record: Record[ev.ServiceDown]) -> Changes:
    step = step_for("action", record.data.action)
    # One that is still up is ended only when its successor may start.
    service = state.progress(step).service if record.data.edited else None
    changes = with_step(state, step, status="pending", service=service, restarting=True, wreck=None)
    return changes | {"resets": state.resets + 1}


@on(ev.ServiceStopped)
def _(state: TaskState, record: Record[ev.ServiceStopped]) -> Changes:
    """A later session finds for itself that the service is down, and starts it again."""
    return {}


@on(ev.Surveyed)
def _(state: TaskState, record: Record[ev.Surveyed]) -> Changes:
    ailments = state.ailments
    for criterion, failure in record.data.failures.items():
        ailments = cures.failed(ailments, step_for("criterion", criterion), failure)
    return {"survey": record.data.results, "ailments": ailments}


@on(ev.TargetChecked)
def _(state: TaskState, record: Record[ev.TargetChecked]) -> Changes:
    outdated = outdated_acceptances(state, record.data.results)
    for criterion, result in record.data.results.items():
        if result.proven:
            state = state.model_copy(update=passed(state, step_for("criterion", criterion)))
    refuted = record.data.protected_changes or not all(
        r.proven for r in record.data.results.values()
    )
    # A pass with protected files changed is no cure, but one may follow once they are put back.
    results = {} if record.data.protected_changes else record.data.results
    over = {step_for("criterion", name) for name, result in results.items() if result.proven}
    return {
        "ailments": {step: each for step, each in state.ailments.items() if step not in over},
        "trace": state.trace.model_copy(update={"claimed": False}) if refuted else state.trace,
        "steps": state.steps,
        "episodes": state.episodes,
        "answered": state.answered,
        "last_check": record.data,
        "survey": record.data.results,
        "accepted": tuple(step for step in state.accepted if step not in outdated),
        "checked_in": state.epoch,
    }


@on(ev.Measured)
def _(state: TaskState, record: Record[ev.Measured]) -> Changes:
    event = record.data
    earlier = state.rounds.get(event.action or "", Rounds()).values
    rounds = Rounds(values=(*earlier[-_VALUES_KEPT:], event.value), verdict=event.verdict)
    settled = {} if event.action else passed(state, METRIC_STEP)
    return settled | {"rounds": {**state.rounds, event.action or "": rounds}}


@on(ev.RoundStarted)
def _(state: TaskState, record: Record[ev.RoundStarted]) -> Changes:
    name, number = record.data.action, record.data.round
    actions = [state.action(name)] if name else state.graph.actions.values()
    for action in actions:
        if name or repeats_in_rounds(state, action):
            step = step_for("action", action.id)
            count = state.progress(step).next_round
            state = then(state, with_step(state, step, status="pending", round=count, number=0))
    for step in state.episodes:
        if (handling := state.handling(step)) and handling.stage == "round":
            state = then(state, with_handling(state, step, stage="attempt"))
    scope = name or ""
    values = state.rounds.get(scope, Rounds()).values
    return keeping(state, "steps", "episodes") | {
        "round": state.round if name else number,
        "rounds": {**(state.rounds if name else {}), scope: Rounds(values=values)},
        "resets": state.resets + 1,
        "last_check": None,
    }
