"""Questions to the owner. Each is an intent: to ask, or to fail a task that never does."""

import json
from collections.abc import Iterable
from typing import Any

from toedac.domain import phases
from toedac.domain.authority import named_variables, would_repeat
from toedac.domain.base import Model, format_duration
from toedac.domain.budget import Limit
from toedac.domain.commands import Ask, Fail, Intent
from toedac.domain.completion import needs_acceptance
from toedac.domain.fixing import stand_in
from toedac.domain.forking import INHERITED_START
from toedac.domain.phases import name_of, step_for
from toedac.domain.plan import Action
from toedac.domain.planning import worker
from toedac.domain.requests import DeadEnd, Request
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, one_line, safe, shorten
from toedac.storage.ids import new_id

_LISTED, _QUOTED = 100, 300
_ALL_MET = "every criterion is met; do you accept the result?"
_NO_WORK = "no file has changed, and only inherited criteria are met; do you accept it as done?"


def ask_for_more(state: TaskState, limit: Limit) -> Intent:
    total = getattr(state.budget, limit)
    shown = format_duration(total) if limit == "time" else f"{total:g}"
    question = f"the {limit} budget of {shown} is spent"
    if state.parent:
        question += f" in child {state.id[:SHORT_ID]}, which has a share of its parent's"
    said = (agent := worker(state)) and last_words(state, step_for("action", agent.id))
    return ask(state, [question], kind="budget", reason="budget_exhausted", limit=limit, said=said)


def last_words(state: TaskState, step: str) -> str | None:
    """The end of what the agent of that step said in its latest turn. It was masked when stored."""
    turn = state.progress(step).turn
    said = safe(turn.said) if turn and turn.said else ""
    return (said if len(said) <= _QUOTED else f"…{said[1 - _QUOTED :]}") or None


def ask_before_starting(state: TaskState, step: str) -> Intent:
    """The approval shows, and covers, exactly what the next attempt will run."""
    name = name_of(step)
    action = state.action(name)
    lines = [f"{name} needs your approval: {stand_in(state, step) or action.command}"]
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
    return ask(state, lines, kind="approval", step=step, variables=variables)


def ask_to_confirm_target(state: TaskState, target: Target) -> Intent:
    criteria = (f"{criterion.id}: {_spelled(criterion)}" for criterion in target.criteria)
    lines = [f"is this the target? {target.goal}", *criteria, *_must_not(target)]
    return ask(state, lines, kind="approval", step=phases.TARGET_STEP)


def ask_about_checks(state: TaskState, proposal: Target) -> Intent:
    present = state.spec.target.criteria
    lines = [
        "an outside agent wants checks that the grant does not cover; may toedac run them?",
        f"Goal: {shorten(proposal.goal, 500)}",
        f"In: {shorten(state.workspace, 1000)}",
        *(f"{c.id}: {_spelled(c)}" for c in proposal.criteria if c not in present),
    ]
    step = phases.ADDITION_STEP if present else phases.TARGET_STEP
    return ask(state, lines, kind="approval", step=step)


def ask_to_review_plan(state: TaskState) -> Intent:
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
    return ask(state, lines, kind="approval", step=phases.PLAN_STEP)


def ask_for_acceptance(state: TaskState) -> Intent | None:
    """None if nothing is left to ask. The result comes after the `human` criteria."""
    results = state.last_check.results if state.last_check else {}
    human = {step_for("criterion", c.id): c for c in state.spec.target.criteria if c.human}
    unaccepted = [step for step in human if step not in state.accepted]
    for step in unaccepted:
        if not state.progress(step).request:
            result = results[human[step].id]
            first, *rest = f"{human[step].id}: {human[step].human}".splitlines()
            lines = [first, *(f"  {line}" for line in rest), *filter(None, [result.detail])]
            evidence = tuple(item.hash for item in result.evidence if item.name != "question")
            return ask(state, lines, kind="acceptance", step=step, evidence=evidence)
    if unaccepted or not _result_is_due(state):
        return None
    found = (f"{name}: {result.detail}" for name, result in list(results.items())[:_LISTED])
    lines = [
        _NO_WORK if state.last_check and state.last_check.no_work else _ALL_MET,
        *found,
        *_must_not(state.spec.target),
    ]
    return ask(state, lines, kind="acceptance", step=phases.RESULT_STEP)


def _result_is_due(state: TaskState) -> bool:
    settled = phases.RESULT_STEP in state.accepted or state.progress(phases.RESULT_STEP).request
    return needs_acceptance(state) and not settled


def _details(action: Action) -> list[str]:
    lines = [f"Checked by: {_spelled(check)}" for check in action.expect]
    lines += [f"Undone by: {action.undo}"] if action.undo else []
    lines += [f"Prompt: {action.prompt}"] if action.prompt else []
    arguments = json.dumps(action.arguments, ensure_ascii=False)
    return lines + ([f"Given: {arguments}"] if action.arguments else [])


def _spelled(check: Model) -> str:
    return json.dumps(check.model_dump(exclude_defaults=True, exclude={"id"}), ensure_ascii=False)


def _must_not(target: Target) -> Iterable[str]:
    return (f"It must not: {rule}" for rule in target.must_not)


def ask(state: TaskState, lines: list[str], reason: DeadEnd = "approval", **fields: Any) -> Intent:
    if state.spec.recovery.escalate == "fail":
        return Fail(reason, f"it would have to ask: {one_line(lines[0])}")
    return Ask(new_request(lines, reason, **fields))


def new_request(lines: Iterable[str], reason: DeadEnd, **fields: Any) -> Request:
    """No line break in a command or in a model's words can pass for a line of the question."""
    if said := fields.get("said"):
        lines = [*lines, f'The agent\'s last words: "{said}"']
    return Request(id=new_id(), reason=reason, question="\n".join(map(one_line, lines)), **fields)
