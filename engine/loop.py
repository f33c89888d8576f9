"""The loop: Target, Observe, Estimate, Decide, Act, Check. Each turn looks at the state anew."""

from collections.abc import Callable
from functools import partial

from toedac.domain import commands as cmd
from toedac.domain.budget import Limit
from toedac.domain.completion import obstacle
from toedac.domain.errors import Refused, Superseded
from toedac.domain.phases import ESTIMATE_STEP, PLAN_STEP, TARGET_STEP, name_of
from toedac.engine.conclusion import Conclusion
from toedac.engine.overtime import check_in_overtime
from toedac.engine.phases.observe import steps_to_observe
from toedac.engine.recovery.crashes import settle_lost_effects
from toedac.engine.recovery.services import restart_services
from toedac.engine.recovery.undo import wind_up
from toedac.engine.schedule import Schedule, can_proceed
from toedac.engine.session.context import Context
from toedac.engine.session.journal import Overtaken
from toedac.engine.session.notify import tell_owner
from toedac.engine.session.questions import ask_for_more, ask_to_review_plan
from toedac.engine.session.threads import ActionThreads
from toedac.engine.session.watch import OverBudget
from toedac.engine.steps import work_on
from toedac.execution.waiting import Interrupted
from toedac.projections.family import is_waiting


class Loop:
    _schedule: Schedule | None = None

    def _advance(self) -> None:
        """One move in the task's phase. A step that fails in any of them goes to Decide."""
        stage = self._context.state.stage
        if stage == "target":
            self._target()
        elif stage == "observe":
            self._observe()
        elif stage == "estimate":
            self._estimate()
        elif stage in ("plan", "review"):
            self._decide()
        elif not self._act():
            self._check()

    def _target(self) -> None:
        self._work_on_first([TARGET_STEP])

    def _observe(self) -> None:
        if steps := steps_to_observe(self._context):
            self._work_on_first(steps)

    def _estimate(self) -> None:
        self._work_on_first([ESTIMATE_STEP])

    def _decide(self) -> None:
        state = self._context.state
        if any(state.progress(step).request for step in (ESTIMATE_STEP, PLAN_STEP)):
            self._stop_working()
        elif state.stage == "plan":
            self._work_on_first([PLAN_STEP])
        else:
            self._context.issue(ask_to_review_plan(state))

    def _act(self) -> bool:
        """False if no action can start, and none is running. Each is checked as it ends."""
        context = self._context
        if self._schedule is None:
            restart_services(context)
        state = context.state
        if self._schedule is None or self._schedule.resets != state.resets:
            self._schedule = Schedule(state.graph, state.resets)
        if step := self._schedule.next(state, self._threads, self._woken):
            self._woken.discard(step)
            self._threads.assign(step, partial(work_on, context))
        elif self._threads.busy:
            self._threads.wait()
            self._wake_answered_children()
        else:
            return False
        return True

    def _check(self) -> None:
        if not (self._schedule and self._schedule.finished and self._conclusion.advance()):
            self._woken.clear()
            if not self._wake_answered_children():
                self._stop_working()

    def __init__(self, context: Context) -> None:
        self._context = context
        self._threads = ActionThreads(context.state.spec.parallel)
        self._conclusion = Conclusion(context)
        self._cut_short_by = "the runner was cut off"
        self._woken: set[str] = set()

    def run(self) -> None:
        """Drive the task until the session ends."""
        context = self._context
        try:
            self._wake_answered_children()
            while context.state.session:
                self._guarded(self._turn)
                context.journal.forget_blobs()
        finally:
            context.watch.signalled |= self._threads.busy
            self._threads.join()
        if not context.state.final:
            context.watch.require_ownership()

    def _guarded(self, move: Callable[[], None]) -> None:
        context = self._context
        try:
            context.watch.keep_up()
            move()
            if context.state.session is None:
                context.journal.commit()
        except Interrupted as interruption:
            self._cut_short_by = str(interruption)
        except OverBudget as over:
            self._guarded(partial(self._ask_for_more, over.limit))
        except Superseded:
            raise
        except Refused as refusal:  # A person may have answered or cancelled just now.
            overtaken = isinstance(refusal, Overtaken) or context.state.rejection
            if not overtaken and not context.watch.reason_to_stop():
                raise

    def _turn(self) -> None:
        if self._context.has_news:
            tell_owner(self._context)
        move = self._move_for_whole_task()
        if self._threads.full or (move and self._threads.busy):
            self._threads.wait()
        else:
            (move or self._advance)()

    def _move_for_whole_task(self) -> Callable[[], None] | None:
        """What comes before any further step, once nothing is running."""
        context, state, issue = self._context, self._context.state, self._context.issue
        if any(step not in self._threads for step in state.effects):
            return partial(settle_lost_effects, context, self._cut_short_by)
        if context.watch.must_pause:
            return self._pause
        if state.stopping:
            return partial(wind_up, context)
        if state.last_check and obstacle(state) is None:
            return partial(issue, cmd.Complete())
        if state.requests and any(request.step is None for request in state.requests.values()):
            return self._stop_working
        if state.rejection and not (state.answered or self._woken):
            return self._stop_working
        if context.watch.out_of_time:
            return self._ask_for_time
        for step in state.episodes or ():
            if (handling := state.handling(step)) and handling.stage == "replan":
                return partial(issue, cmd.Replan(step))
        return None

    def _work_on_first(self, steps: list[str]) -> None:
        if step := next((step for step in steps if can_proceed(self._context.state, step)), None):
            work_on(self._context, step)
        else:
            self._stop_working()

    def _ask_for_time(self) -> None:
        if not (self._completes_in_overtime() or self._context.watch.must_pause):
            self._ask_for_more("time")

    def _pause(self) -> None:
        """A child pauses when an ancestor's time is spent, and that one asks for more."""
        context = self._context
        late = any(each.watch.out_of_time for each in context.lineage() if each is not context)
        if not (late and not context.state.stopping and self._completes_in_overtime()):
            context.issue(context.watch.pause)

    def _completes_in_overtime(self) -> bool:
        check_in_overtime(self._context)
        if proven := obstacle(self._context.state) is None:
            self._context.issue(cmd.Complete())
        return proven

    def _ask_for_more(self, limit: Limit) -> None:
        state = self._context.state
        if all(request.limit != limit for request in state.requests.values()):
            self._context.issue(ask_for_more(state, limit))

    def _wake_answered_children(self) -> bool:
        log = self._context.runtime.log
        for step, child in self._context.state.awaited().items():
            if step not in self._threads and not is_waiting(log, log.load(child).state):
                self._woken.add(step)
        return bool(self._woken)

    def _stop_working(self) -> None:
        """Nothing can go on without a person, or a person has said no."""
        state = self._context.state
        if state.rejection:
            refused = name_of(state.rejection) or state.rejection
            self._context.issue(cmd.Fail("rejected", f"the owner said no to {refused}"))
        else:
            self._context.issue(cmd.Wait(tuple(state.requests)))
