"""The engine's share of an outside agent's task: each session goes as far as it was asked to."""

import json
from typing import Literal

from toedac.domain import commands as cmd
from toedac.domain.checks import Criterion
from toedac.domain.completion import awaits_only_people
from toedac.domain.outside import AwaitAgent
from toedac.domain.phases import ADDITION_STEP, PLAN_STEP, TARGET_STEP, step_for
from toedac.domain.requests import Request
from toedac.domain.spec import Target
from toedac.domain.text import shorten
from toedac.engine.loop import Loop
from toedac.engine.phases.check import check_target, survey
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask_for_acceptance, ask_for_more
from toedac.storage.ids import new_id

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
            self._ask_about(state.proposal)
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
            self._ask(PLAN_STEP, "may the outside agent follow this plan?", *steps)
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
            if not ask_for_acceptance(context):
                self._stop_working()
        elif state.trace.claims >= state.budget.rounds:
            ask_for_more(context, "rounds")
        else:
            context.issue(cmd.LeaveUnproven())

    def _ask_about(self, proposal: Target) -> None:
        state = self._context.state
        present = state.spec.target.criteria
        self._ask(
            ADDITION_STEP if present else TARGET_STEP,
            "an outside agent wants checks that the grant does not cover; may toedac run them?",
            f"Goal: {shorten(proposal.goal, 500)}",
            f"In: {shorten(state.workspace, 1000)}",
            *(f"{c.id}: {_spelled(c)}" for c in proposal.criteria if c not in present),
        )

    def _ask(self, step: str, *lines: str) -> None:
        context = self._context
        if context.state.spec.recovery.escalate == "fail":
            context.issue(cmd.Fail("approval", f"it would have to ask: {lines[0]}"))
        else:
            fields = {"kind": "approval", "reason": "approval", "question": "\n".join(lines)}
            context.issue(cmd.Ask(Request.model_validate({"id": new_id(), "step": step, **fields})))


def _spelled(criterion: Criterion) -> str:
    """As JSON, so that no line break in a command can pass for a line of the question."""
    fields = criterion.model_dump(exclude_defaults=True, exclude={"id"})
    return json.dumps(fields, ensure_ascii=False)
