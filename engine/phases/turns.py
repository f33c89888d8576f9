"""Check, after an agent's turn that failed or was cut short: the work may be done all the same."""

from toedac.domain.failures import Failure
from toedac.domain.phases import name_of
from toedac.domain.planning import worker
from toedac.domain.progress import TakenTurn
from toedac.domain.shell import NOT_RUNNABLE
from toedac.engine.actions.agent import files_now
from toedac.engine.phases.check import pass_turn, survey
from toedac.engine.recovery.services import restart_services
from toedac.engine.session.context import Context
from toedac.experience.diagnosis.outages import refuses_login


def check_broken_turn(context: Context, step: str, last_chance: bool = False) -> bool:
    """True if the step's latest turn was one and now counts, or a service must start first."""
    state, progress = context.state, context.state.progress(step)
    turn, handling = progress.turn, state.handling(step)
    lost, episode = progress.status == "unknown", state.episodes.get(step)
    failure = episode.failure if episode and progress.status == "failed" else None
    if not turn or progress.request or not (lost or (failure and not handling)):
        return False
    if restart_services(context):
        return True
    action = state.action(name_of(step))
    last = action == worker(state) and state.others_done(step)
    ended = last_chance if lost else bool(failure and _could_work(turn, failure))
    # Criteria that were met before the turn say nothing about it. A judge or a person still can.
    telling = turn.needed or any(c.judge or c.human for c in state.spec.target.criteria)
    worked = last and ended and telling and turn.files not in (None, files_now(context))
    # The target check comes next, and says whether the work needs another turn.
    if worked and not lost and pass_turn(context, action, turn.key):
        return True
    # A survey asks no judge, and would replace what the judge said.
    if any(result.judged for result in (state.survey or {}).values()):
        return worked and lost and pass_turn(context, action, turn.key)
    survey(context)
    shown = context.state.looks_done and (turn.needed or worked)
    return shown and pass_turn(context, action, turn.key)


def _could_work(turn: TakenTurn, failure: Failure) -> bool:
    return not (failure.outage or turn.exit_code in NOT_RUNNABLE or refuses_login(failure.error))
