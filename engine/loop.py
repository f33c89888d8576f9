"""The loop: look at the state, do the one thing that it calls for, and look again."""

from toedac.domain import commands as cmd
from toedac.domain.completion import missing_evidence, obstacle
from toedac.domain.errors import Refused, Superseded
from toedac.domain.phases import TARGET_STEP, kind_of, name_of, step_for
from toedac.engine.context import Context
from toedac.engine.journal import Overtaken
from toedac.engine.phases.act import act
from toedac.engine.phases.check import check_action, check_target
from toedac.engine.phases.decide import decide
from toedac.engine.phases.estimate import estimate
from toedac.engine.phases.observe import probe
from toedac.engine.phases.target import fix_target
from toedac.engine.recovery.crashes import report_dead_services, settle_lost_effects
from toedac.engine.recovery.escalation import ask_for_time, ask_to_repeat
from toedac.engine.recovery.fixes import run_fix
from toedac.engine.recovery.undo import wind_up
from toedac.engine.schedule import Schedule, can_proceed
from toedac.engine.watch import Interrupted


class Loop:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._schedule: Schedule | None = None
        self._cut_short_by = "the runner was cut off"
        self._given_up: set[str] = set()

    def run(self) -> None:
        """Drive the task until the session ends."""
        context, journal = self._context, self._context.journal
        while context.state.session:
            try:
                context.watch.require_ownership()
                self._turn()
                if context.state.session is None:
                    journal.commit()
            except Interrupted as interruption:
                self._cut_short_by = str(interruption)
            except Superseded:
                raise
            except Refused as refusal:  # A person may have answered or cancelled just now.
                if not isinstance(refusal, Overtaken) and not context.state.stopping:
                    raise
            journal.forget_blobs()
        if not context.state.final:
            context.watch.require_ownership()

    def _turn(self) -> None:
        context, state = self._context, self._context.state
        if state.effects:
            settle_lost_effects(context, self._cut_short_by)
        elif context.watch.signalled:
            context.issue(cmd.Pause())
        elif state.stopping:
            wind_up(context)
        elif state.rejection and not state.answered:
            self._stop_working()
        elif state.last_check and obstacle(state) is None:
            context.issue(cmd.Complete())
        elif state.requests and any(r.step is None for r in state.requests.values()):
            self._stop_working()
        elif context.watch.out_of_time:
            ask_for_time(context)
        else:
            self._advance()

    def _advance(self) -> None:
        context, state = self._context, self._context.state
        if not state.target_version:
            self._work_on_first([TARGET_STEP])
        elif not state.observed:
            probes = (step_for("probe", name) for name in state.spec.probes)
            if unsettled := [step for step in probes if not state.progress(step).done]:
                self._work_on_first(unsettled)
            else:
                context.issue(cmd.FinishObserving())
        elif not state.estimated:
            estimate(context)
        elif not state.plan_version:
            context.issue(cmd.AdoptPlan())
        elif self._schedule is None:
            report_dead_services(context)
            self._schedule = Schedule(state.spec.graph)
        elif step := self._schedule.next(state):
            self._work(step)
        elif self._schedule.finished:
            self._conclude()
        else:
            self._stop_working()

    def _work_on_first(self, steps: list[str]) -> None:
        step = next((step for step in steps if can_proceed(self._context.state, step)), None)
        if step:
            self._work(step)
        else:
            self._stop_working()

    def _work(self, step: str) -> None:
        """Every step takes the same path: try, and after a failure decide, fix and try again."""
        context, state = self._context, self._context.state
        handling, attempt = state.handling(step), state.open.get(step)
        if attempt and (attempt.finished or attempt.started.provable):  # noqa: SIM102
            if check_action(context, state.action(name_of(step)), attempt):
                return
        if step in state.episodes and handling is None:
            decide(context, step)
        elif handling and handling.fix and handling.stage == "fix":
            run_fix(context, step, handling.fix.command)
        elif state.needs_word(step):
            ask_to_repeat(context, step)
        else:
            context.watch.sleep(handling.delay if handling else 0)
            self._try(step)

    def _try(self, step: str) -> None:
        context, kind, name = self._context, kind_of(step), name_of(step)
        if kind == "action":
            action = context.state.action(name)
            act(context, action)
            if attempt := context.state.open.get(step):
                check_action(context, action, attempt)
        elif kind == "probe":
            probe(context, step, name)
        elif kind == "criterion":
            self._check_target()
        else:
            fix_target(context)

    def _conclude(self) -> None:
        context, state = self._context, self._context.state
        criteria = [step_for("criterion", criterion.id) for criterion in state.spec.target.criteria]
        handled = [s for s in criteria if state.handling(s) and can_proceed(state, s)]
        missing = [step_for("criterion", name) for name in missing_evidence(state)]
        undecided = [s for s in missing if s not in self._given_up and can_proceed(state, s)]
        if handled:  # Fixes come first, since one target check serves every criterion.
            self._work(min(handled, key=lambda step: not self._fix_is_due(step)))
        elif state.last_check is None or state.checked_in != state.epoch:
            self._check_target()
        elif undecided and not state.last_check.protected_changes:
            decide(context, undecided[0])
            if context.state.handling(undecided[0]) is None:
                self._given_up.add(undecided[0])
        elif state.rejection or (state.requests and not state.last_check.protected_changes):
            self._stop_working()
        else:
            context.issue(cmd.LeaveUnproven())

    def _fix_is_due(self, step: str) -> bool:
        handling = self._context.state.handling(step)
        return handling is not None and handling.stage == "fix"

    def _check_target(self) -> None:
        self._given_up.clear()
        check_target(self._context)

    def _stop_working(self) -> None:
        """Nothing can go on without a person, or a person has said no."""
        state = self._context.state
        if state.rejection:
            refused = name_of(state.rejection) or state.rejection
            self._context.issue(cmd.Fail("rejected", f"the owner said no to {refused}"))
        else:
            self._context.issue(cmd.Wait(tuple(state.requests)))
