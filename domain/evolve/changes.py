"""The register of handlers, and the changes that several of them make.

Modules here postpone their annotations, or an import would make a class for each ``Record[…]``.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from typing import Any, TypeVar

from toedac.domain import events as ev
from toedac.domain.budget import Spend
from toedac.domain.cures import cured
from toedac.domain.failures import Remedy
from toedac.domain.helpers import Usage
from toedac.domain.phases import step_for
from toedac.domain.record import Record
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.variables import assignment

E = TypeVar("E", bound=ev.Event)
Changes = dict[str, Any]
HANDLERS: dict[type[ev.Event], Callable[[TaskState, Record[Any]], Changes]] = {}


def on(kind: type[E]) -> Callable[[Callable[[TaskState, Record[E]], Changes]], None]:
    def register(handler: Callable[[TaskState, Record[E]], Changes]) -> None:
        HANDLERS[kind] = handler

    return register


def with_step(state: TaskState, step: str, **changes: Any) -> Changes:
    return {"steps": state.steps.set(step, state.progress(step).model_copy(update=changes))}


def with_turn(state: TaskState, step: str, **changes: Any) -> Changes:
    turn = state.progress(step).turn
    return with_step(state, step, turn=turn.model_copy(update=changes)) if turn else {}


def with_episode(state: TaskState, step: str, **changes: Any) -> Changes:
    return {"episodes": state.episodes.set(step, state.episodes[step].model_copy(update=changes))}


def with_handling(state: TaskState, step: str, **changes: Any) -> Changes:
    handling = state.handling(step)
    return (
        with_episode(state, step, handling=handling.model_copy(update=changes)) if handling else {}
    )


def effect_over(state: TaskState, step: str) -> Changes:
    return {"effects": {key: value for key, value in state.effects.items() if key != step}}


def answer_spent(state: TaskState, step: str) -> Changes:
    return {"answered": tuple(other for other in state.answered if other != step)}


def passed(state: TaskState, step: str, **changes: Any) -> Changes:
    """With a handling under way, the episode ends at that handling's own event."""
    ended = step in state.episodes and state.handling(step) is None
    episodes = {"episodes": state.episodes.set(step, None)} if ended else {}
    progress = with_step(state, step, status="succeeded", **changes)
    return progress | answer_spent(state, step) | episodes


def spending(state: TaskState, usage: Usage | None) -> Changes:
    return {"spent": state.spent.plus(Spend.of(usage))} if usage else {}


def forgetting(state: TaskState, steps: Iterable[str]) -> Changes:
    """As if these steps had never been reached."""
    progress, episodes = state.steps, state.episodes
    for step in steps:
        progress, episodes = progress.set(step, None), episodes.set(step, None)
    return {"steps": progress, "episodes": episodes}


def observing_again(state: TaskState) -> Changes:
    probes = (step_for("probe", name) for name in state.probes)
    return forgetting(state, probes) | {"stage": "observe", "chosen_probes": None}


def retargeted(state: TaskState, target: Target) -> Changes:
    """A stricter target is fixed as a new version, on which no evidence has been taken."""
    spec = state.spec.model_copy(update={"target": target})
    return {"spec": spec, "stage": "target", "proposal": None, "last_check": None, "accepted": ()}


def then(state: TaskState, changes: Changes) -> TaskState:
    return state.model_copy(update=changes)


def keeping(state: TaskState, *names: str) -> Changes:
    return {name: getattr(state, name) for name in names}


def next_stage(fix: Remedy | None, agent_works: bool) -> str:
    if fix:
        return "fix" if fix.kind == "run" else "attempt"
    return "round" if agent_works else "attempt"


def exporting(state: TaskState, fix: Remedy | None) -> Changes:
    """A fix that sets a variable runs nothing, so it takes effect as soon as it is chosen."""
    if fix and fix.kind == "set" and (assigned := assignment(fix.command)):
        exported = state.exported | dict([assigned])
        return others_worked(state) | {"exported": exported, "last_check": None}
    return {}


def others_worked(state: TaskState) -> Changes:
    """What passes later may be no agent's doing, unless it was seen to pass after the turn."""
    return {"ailments": cured(state.ailments, state.survey or {})}


def no_longer_exporting(state: TaskState, names: Container[str]) -> Changes:
    """A variable has the value that it was given last."""
    return {"exported": {k: v for k, v in state.exported.items() if k not in names}}
