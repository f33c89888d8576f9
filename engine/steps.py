"""One move on one step. Every step takes the same path: try; after a failure decide, fix, retry."""

from collections.abc import Callable

from toedac.domain import phases
from toedac.domain.authority import needs_approval, would_repeat
from toedac.domain.phases import kind_of, name_of
from toedac.engine.phases.act import act
from toedac.engine.phases.check import check_action, check_target, measure_plan, survey_before_turn
from toedac.engine.phases.decide import decide, plan
from toedac.engine.phases.estimate import estimate
from toedac.engine.phases.observe import choose_probes, probe
from toedac.engine.phases.target import target
from toedac.engine.phases.turns import check_broken_turn
from toedac.engine.recovery.fixes import run_fix
from toedac.engine.recovery.once import notice_start_in_fork
from toedac.engine.recovery.services import restart_services
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask_before_starting
from toedac.engine.session.sleep import sleep_until

_SINGLE_STEPS: dict[str, Callable[[Context], None]] = {
    phases.TARGET_STEP: target,
    phases.OBSERVE_STEP: choose_probes,
    phases.ESTIMATE_STEP: estimate,
    phases.PLAN_STEP: plan,
    phases.METRIC_STEP: measure_plan,
}


def work_on(context: Context, step: str) -> None:
    state = context.state
    handling, attempt = state.handling(step), state.open.get(step)
    if attempt and (attempt.finished or attempt.started.provable):  # noqa: SIM102
        if check_action(context, state.action(name_of(step)), attempt):
            return
    if check_broken_turn(context, step):
        return
    if state.progress(step).awaiting or (attempt and attempt.started.child):
        _try(context, step)
    elif step in state.episodes and handling is None:
        decide(context, step)
    elif handling and handling.fix and handling.stage == "fix":
        _expect_edits(context, step)
        run_fix(context, step, handling.fix.command)
    elif (
        notice_start_in_fork(context, step)
        or would_repeat(state, step)
        or needs_approval(state, step)
    ):
        context.issue(ask_before_starting(context.state, step))
    else:
        if handling and handling.until:
            sleep_until(context, handling.until)
        context.watch.sleep(handling.delay if handling else 0)
        _try(context, step)


def _expect_edits(context: Context, step: str) -> None:
    if kind_of(step) != "action" or not context.state.action(name_of(step)).service:
        context.restarted.clear()


def _try(context: Context, step: str) -> None:
    kind, name = kind_of(step), name_of(step)
    if kind == "action":
        action = context.state.action(name)
        if step in context.state.episodes and not action.service and restart_services(context):
            return
        if action.agent:
            survey_before_turn(context)
        _expect_edits(context, step)
        act(context, action)
        if (attempt := context.state.open.get(step)) and attempt.finished:
            check_action(context, action, attempt)
    elif kind == "probe":
        probe(context, step, name)
    elif kind == "criterion":
        check_target(context)
    else:
        _SINGLE_STEPS[step](context)
