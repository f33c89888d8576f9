"""What follows the last action: machine facts, then the stop policy, Decide, and people."""

from toedac.domain import commands as cmd
from toedac.domain.completion import awaits_only_people
from toedac.domain.events import TargetChecked
from toedac.domain.phases import METRIC_STEP, step_for
from toedac.domain.planning import worker
from toedac.domain.progress import Rounds
from toedac.engine.phases.check import check_target
from toedac.engine.schedule import can_proceed
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask_for_acceptance
from toedac.engine.session.watch import OverBudget
from toedac.engine.steps import work_on


class Conclusion:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._given_up: set[str] = set()
        self._check: TargetChecked | None = None

    def advance(self) -> bool:
        """False if only a person can take it further."""
        context, state = self._context, self._context.state
        criteria = [step_for("criterion", criterion.id) for criterion in state.spec.target.criteria]
        ready = (step for step in reversed(criteria) if can_proceed(state, step))
        due = {handling.stage: step for step in ready if (handling := state.handling(step))}
        check = state.last_check
        # One turn of the agent and one target check serve every criterion, so fixes come first.
        if "fix" in due or ("attempt" in due and "round" not in due):
            work_on(context, due.get("fix") or due["attempt"])
        elif "round" in due and (agent := worker(state)):
            self._start_round(agent.id, state.progress(step_for("action", agent.id)).next_round)
        elif check is None or state.checked_in != state.epoch:
            check_target(context)
        elif check.protected_changes:
            context.issue(cmd.LeaveUnproven())
        elif awaits_only_people(state):
            if state.rejection or not (question := ask_for_acceptance(state)):
                return False
            context.issue(question)
        else:
            return self._seek_evidence(check)
        return True

    def _seek_evidence(self, check: TargetChecked) -> bool:
        context, state = self._context, self._context.state
        if check is not self._check:
            self._check, self._given_up = check, set()
        # Under a stop policy an unmet criterion calls for another round, and for nothing else.
        wanting = ("broken",) if state.spec.stop else ("broken", "unmet", "met")
        failing = [
            name for name, r in check.results.items() if r.verdict in wanting and not r.proven
        ]
        steps = [step_for("criterion", name) for name in failing]
        undecided = [
            step for step in steps if step not in self._given_up and can_proceed(state, step)
        ]
        verdict = state.rounds.get("", Rounds()).verdict
        if undecided and not (state.requests and worker(state)):
            work_on(context, undecided[0])
            self._given_up.add(undecided[0])
        elif state.rejection or state.requests:
            return False
        elif state.spec.stop and verdict is None:
            work_on(context, METRIC_STEP)
        elif verdict == "continue":
            self._start_round(None, state.round + 1)
        else:
            context.issue(cmd.LeaveUnproven())
        return True

    def _start_round(self, action: str | None, number: int) -> None:
        if number > self._context.state.budget.rounds:
            raise OverBudget("rounds")
        self._context.issue(cmd.StartRound(action))
