"""Questions that are no failure: approvals, milestones and budgets."""

import json
from collections.abc import Iterable
from typing import Any

from toedac.domain.authority import named_variables, would_repeat
from toedac.domain.base import Model, format_duration
from toedac.domain.budget import Limit
from toedac.domain.commands import Ask, Fail
from toedac.domain.forking import INHERITED_START
from toedac.domain.phases import (
    ESTIMATE_STEP,
    PLAN_STEP,
    RESULT_STEP,
    TARGET_STEP,
    name_of,
    step_for,
)
from toedac.domain.plan import Action
from toedac.domain.requests import Request
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID
from toedac.engine.session.context import Context
from toedac.storage.ids import new_id

_LISTED = 100


def ask_for_more(context: Context, limit: Limit) -> None:
    if any(request.limit == limit for request in context.state.requests.values()):
        return
    total = getattr(context.state.budget, limit)
    shown = format_duration(total) if limit == "time" else f"{total:g}"
    question = f"the {limit} budget of {shown} is spent"
    if context.state.parent:
        question += f" in child {context.state.id[:SHORT_ID]}, which has a share of its parent's"
    _ask(context, [question], kind="budget", reason="budget_exhausted", limit=limit)


def ask_before_starting(context: Context, step: str) -> None:
    """The approval shows, and covers, exactly what the next attempt will run."""
    state, name = context.state, name_of(step)
    action = state.action(name)
    lines = [f"{name} needs your approval: {state.instead(step) or action.command}"]
    if would_repeat(state, step):
        lost = state.progress(step).status == "unknown"
        why = "was cut short, and may or may not have had its effect" if lost else "has run before"
        if fork := state.started_in_forks.get(step):
            why = f"was started by fork {fork[:SHORT_ID]}"
        elif state.origin and (state.progress(step).first_start or 0) <= INHERITED_START:
            why = f"may be run, or have been, by the original, {state.origin.task[:SHORT_ID]}"
        lines = [
            f"{name} is marked `once` and {why}; start it again?",
            f"It runs: {action.command}",
        ]
    lines += _details(action)
    variables = named_variables(state, step)
    lines += [f"With {key}={value}" for key, value in variables.items()]
    _ask(context, lines, kind="approval", step=step, variables=variables)


def ask_to_confirm_target(context: Context, target: Target) -> None:
    criteria = (f"{criterion.id}: {_spelled(criterion)}" for criterion in target.criteria)
    lines = [f"is this the target? {target.goal}", *criteria, *_must_not(target)]
    _ask(context, lines, kind="approval", step=TARGET_STEP)


def ask_about_feasibility(context: Context, question: str) -> None:
    lines = [f"the reasoner asks: {question}"]
    _ask(context, lines, kind="input", reason="infeasible", step=ESTIMATE_STEP)


def ask_to_review_plan(context: Context) -> None:
    state = context.state
    due = [
        a for a in state.graph.actions.values() if not state.progress(step_for("action", a.id)).done
    ]
    ungranted = state.plan.ungranted if state.plan else ()
    lines = ["may this plan run?"]
    for action in due[:_LISTED]:
        beyond = " (beyond the grant)" * (action.id in ungranted)
        lines += [f"{action.id}{beyond}: {action.command}", *(f"  {d}" for d in _details(action))]
    if len(due) > _LISTED:  # Only a written plan can be this long.
        lines.append(f"and {len(due) - _LISTED:,} more, as in the task file")
    _ask(context, lines, kind="approval", step=PLAN_STEP)


def ask_for_acceptance(context: Context) -> bool:
    """Whether there was anything left to ask. The result comes after the `human` criteria."""
    state = context.state
    results = state.last_check.results if state.last_check else {}
    human = {step_for("criterion", c.id): c for c in state.spec.target.criteria if c.human}
    unaccepted = [step for step in human if step not in state.accepted]
    for step in unaccepted:
        if not state.progress(step).request:
            result = results[human[step].id]
            lines = [f"{human[step].id}: {human[step].human}", *filter(None, [result.detail])]
            evidence = tuple(item.hash for item in result.evidence if item.name != "question")
            _ask(context, lines, kind="acceptance", step=step, evidence=evidence)
            return True
    if unaccepted or not _result_is_due(state):
        return False
    found = (f"{name}: {result.detail}" for name, result in list(results.items())[:_LISTED])
    lines = [
        "every criterion is met; do you accept the result?",
        *found,
        *_must_not(state.spec.target),
    ]
    _ask(context, lines, kind="acceptance", step=RESULT_STEP)
    return True


def _result_is_due(state: TaskState) -> bool:
    settled = RESULT_STEP in state.accepted or state.progress(RESULT_STEP).request
    return "result" in state.spec.review and not settled


def _details(action: Action) -> list[str]:
    lines = [f"Checked by: {_spelled(check)}" for check in action.expect]
    lines += [f"Undone by: {action.undo}"] if action.undo else []
    lines += [f"Prompt: {action.prompt}"] if action.prompt else []
    arguments = json.dumps(action.arguments, ensure_ascii=False)
    return lines + ([f"Given: {arguments}"] if action.arguments else [])


def _spelled(check: Model) -> str:
    fields = check.model_dump(exclude_defaults=True, exclude={"id"})
    return ", ".join(f"{key}: {value}" for key, value in fields.items())


def _must_not(target: Target) -> Iterable[str]:
    return (f"It must not: {rule}" for rule in target.must_not)


def _ask(context: Context, lines: list[str], reason: Any = "approval", **fields: Any) -> None:
    if context.state.spec.recovery.escalate == "fail":
        context.issue(Fail(reason, f"it would have to ask: {lines[0]}"))
    else:
        question = "\n".join(lines)
        context.issue(Ask(Request(id=new_id(), reason=reason, question=question, **fields)))
