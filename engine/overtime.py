"""Before more time is asked for, the criteria get a little of it to check an agent's work."""

from contextlib import suppress

from toedac.domain.phases import name_of, step_for
from toedac.domain.state import TaskState
from toedac.engine.phases.check import check_action, check_target
from toedac.engine.phases.turns import check_broken_turn
from toedac.engine.recovery.services import restart_services
from toedac.engine.session.context import Context
from toedac.engine.session.watch import OverBudget
from toedac.engine.steps import work_on
from toedac.execution.waiting import Interrupted

_LEAST_GRACE, _GRACE_SHARE = 60.0, 0.1


def check_in_overtime(context: Context) -> None:
    state = context.state
    turns = [step for step, progress in state.steps.items() if progress.turn]
    if not (turns or (state.children and state.delegated)) or state.stage != "work":
        return
    grace = max(_LEAST_GRACE, _GRACE_SHARE * context.state.budget.time)
    with context.watch.overtime(grace), suppress(Interrupted, OverBudget):
        context.watch.look()
        restart_services(context)
        _start_services(context)
        for step, attempt in context.state.open.items():
            if attempt.finished:
                check_action(context, context.state.action(name_of(step)), attempt)
        for step in turns:
            check_broken_turn(context, step, last_chance=True)
        _start_services(context)
        state = context.state
        unchecked = state.last_check is None or state.checked_in != state.epoch
        if unchecked and state.others_done(None) and not state.open:
            check_target(context)


def _start_services(context: Context) -> None:
    for service in context.state.graph.services:
        if _is_due(context.state, service.id):
            work_on(context, step_for("action", service.id))


def _is_due(state: TaskState, name: str) -> bool:
    progress = state.progress(step_for("action", name))
    again = progress.first_start and progress.status == "pending" and not progress.request
    ready = all(state.progress(step_for("action", need)).done for need in state.graph.needs[name])
    return bool(again and ready and not state.rejection)
