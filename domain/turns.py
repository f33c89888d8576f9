"""Which agent takes an action's next turn: its own, or a fallback while that one is limited."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from toedac.domain.failures import Failure
from toedac.domain.phases import kind_of, name_of
from toedac.domain.plan import Action
from toedac.domain.state import TaskState

_UNNAMED_REST = timedelta(hours=1)
_FOR_GOOD = timedelta(days=365)


def seat(action: str, place: int) -> str:
    """The key of what is known about one of an action's agents."""
    return f"{action}\n{place}" if place else action


def programs(actions: Iterable[Action]) -> dict[str, object]:
    """Who has each seat."""
    lineups = {action.id: action.agent.lineup for action in actions if action.agent}
    return {
        seat(name, place): agent.program
        for name, lineup in lineups.items()
        for place, agent in enumerate(lineup)
    }


def rests_until(failure: Failure, place: int, at: datetime) -> datetime | None:
    """How long the agent that failed so is passed over, if another can work."""
    if failure.outage == "limit":
        return failure.retry_at or at + _UNNAMED_REST
    # A wrong model is for the owner to put right, unless that stops nobody but a fallback.
    lasting = failure.outage == "spent" or (failure.outage == "no-model" and place > 0)
    return at + _FOR_GOOD if lasting else None


def on_duty(state: TaskState, action: str, at: datetime) -> int:
    """The place of the first agent that is not limited, or else of the one that is free soonest."""
    free = [max(moment or at, at) for moment in _rests(state, action)]
    return free.index(min(free))


def relief(state: TaskState, step: str) -> tuple[int, datetime] | None:
    """Another agent that can work before the one whose turn has just failed, and from when."""
    turn = state.progress(step).turn
    if kind_of(step) != "action" or turn is None:
        return None
    rests, place = _rests(state, name_of(step)), on_duty(state, name_of(step), state.at)
    free = max(rests[place] or state.at, state.at)
    return (place, free) if place != turn.place and free - state.at < _FOR_GOOD / 2 else None


def _rests(state: TaskState, action: str) -> list[datetime | None]:
    agent = state.action(action).agent
    places = range(len(agent.lineup) if agent else 1)
    return [state.focus.rests.get(seat(action, place)) for place in places]
