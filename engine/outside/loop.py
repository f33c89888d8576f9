"""The engine's share of an outside agent's task: each session goes as far as it was asked to."""

from typing import Literal

from toedac.domain import commands as cmd
from toedac.domain.completion import awaits_only_people
from toedac.domain.outside import AwaitAgent
from toedac.domain.phases import PLAN_STEP, step_for
from toedac.domain.text import shorten
from toedac.engine.loop import Loop
from toedac.engine.phases.check import check_target, survey
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask, ask_about_checks, ask_for_acceptance

Stage = Literal["target", "observe", "plan", "work"]
"""Where a session ends: with the target fixed, the facts in, the estimate made, or a plan."""


class OutsideLoop(Loop):
    def __init__(self, context: Context, until: Stage | None) -> None:
        """With no stage, it checks the claim that stands, if any."""
        super().__init__(context)
        self._until = until

    def _advance(self) -> None:
        context, state = self._context, self._context.state
        checked = state.last_check is not None and state.checked_in == state.epoch
        checking = self._until is None and state.trace.claimed
        until = "work" if checking else self._until or "observe"
        probed = all(state.progress(step_for("probe", name)).done for name in state.probes)
        if checked:
            self._conclude()
        elif state.requests:
            self._stop_working()
        elif state.proposal:
            context.issue(ask_about_checks(state, state.proposal))
        elif until == "target" and state.stage != "target":
            context.issue(AwaitAgent())
        elif state.stage == "observe" and probed and state.survey is None and not checking:
            survey(context)
        elif state.stage == "target" or (state.stage == "observe" and not probed):
            super()._advance()
        elif until == "observe" or (until == "plan" and state.stage not in ("observe", "estimate")):
            context.issue(AwaitAgent())
        elif state.stage == "review":
            steps = (f"{step.id}: {shorten(step.goal, 300)}" for step in state.trace.steps)
            lines = ["may the outside agent follow this plan?", *steps]
            context.issue(ask(state, lines, kind="approval", step=PLAN_STEP))
        elif state.stage != "work":
            super()._advance()
        elif checking:
            check_target(context)
        else:
            context.issue(AwaitAgent())

    def _conclude(self) -> None:
        """The gate has not let the task through. What to try next is for the agent to decide."""
        context, state = self._context, self._context.state
        if awaits_only_people(state):
            if question := ask_for_acceptance(state):
                context.issue(question)
            else:
                self._stop_working()
        elif state.trace.claims >= state.budget.rounds:
            self._ask_for_more("rounds")
        elif state.trace.last and state.spec.recovery.escalate == "fail":
            why = f"the agent's program allows no more than {state.trace.stop} refusals in a row"
            context.issue(cmd.Fail("budget_exhausted", why))
        else:
            context.issue(cmd.LeaveUnproven())
