"""Rules for the stop policy, and for an agent's further turns."""

from datetime import datetime
from typing import Literal

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.recovery import require_turn, settle
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Refused
from toedac.domain.phases import METRIC_STEP, step_for
from toedac.domain.planning import worker
from toedac.domain.progress import Rounds
from toedac.domain.state import TaskState


@rule(cmd.Measure)
def measure(state: TaskState, intent: cmd.Measure, at: datetime) -> Events:
    name = intent.action
    stop = state.action(name).stop if name else state.spec.stop
    rounds = state.rounds.get(name or "", Rounds())
    if stop is None or rounds.verdict:
        raise Refused("there is no round to measure")
    number = state.progress(step_for("action", name)).round if name else state.round
    verdict: Literal["continue", "plateau", "met"] = "continue"
    if (
        name
        and state.survey
        and all(r.verdict in ("met", "deferred") for r in state.survey.values())
    ):
        verdict = "met"
    elif stop.reached_plateau((*rounds.values, intent.value)):
        verdict = "plateau"
    if name is None:
        require_turn(state, METRIC_STEP)
    yield ev.Measured(
        action=name, round=number, value=intent.value, verdict=verdict, result=intent.result
    )
    if name is None:
        yield from settle(state, METRIC_STEP, None, at)
    elif verdict == "continue":
        yield ev.RoundStarted(action=name, round=number + 1)


@rule(cmd.StartRound)
def start_round(state: TaskState, intent: cmd.StartRound, at: datetime) -> Events:
    require(not state.effects and not state.open, "an action or a fix is still unsettled")
    if intent.action is None:
        rounds = state.rounds.get("", Rounds())
        require(rounds.verdict == "continue", "the stop policy calls for no further round")
        number = state.round + 1
    else:
        agent = worker(state)
        called = any((h := state.handling(step)) and h.stage == "round" for step in state.episodes)
        require(called and agent and agent.id == intent.action, "no further turn is due")
        number = state.progress(step_for("action", intent.action)).next_round
    require(number <= state.budget.rounds, "the budget of rounds is spent")
    yield ev.RoundStarted(action=intent.action, round=number)
