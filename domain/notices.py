"""What the owner is told of a request or a stop. The fields are public."""

from collections.abc import Sequence

from toedac.domain.completion import missing_evidence
from toedac.domain.helpers import Notify
from toedac.domain.requests import Request
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, at_most, safe, shorten

Notice = dict[str, str | None]
_LONGEST_QUESTION, _NAMED = 8000, 5
_STANDINGS = {"insufficient_evidence": "is unproven", "needs_input": "waits", "paused": "is paused"}


def is_told_as_stop(state: TaskState, notify: Notify) -> bool:
    """A child's ending is its parent's business, and a command of `exec` speaks for itself."""
    if state.parent or state.attached or state.session or not notify.tells_of("stop"):
        return False
    if state.status == "needs_input":
        return not notify.tells_of("request")
    if state.status == "insufficient_evidence" and state.spec.outside:
        return state.trace.last  # Otherwise the agent has been told, and works on.
    return state.final or state.status in _STANDINGS


def request_notice(root: TaskState, task: TaskState, request: Request) -> Notice:
    question = request.question[:_LONGEST_QUESTION]
    return {
        "id": request.id,
        "kind": request.kind,
        "reason": request.reason,
        "question": question,
        **_about(root, task),
        "text": f"toedac: {question.splitlines()[0]} (request {request.id})",
        "on": "request",
        "status": None,
    }


def stop_notice(state: TaskState, asked: Sequence[Request]) -> Notice:
    standing, why = _STANDINGS.get(state.status, state.status), _why(state, asked)
    goal = shorten(state.spec.target.goal, 100)
    text = f"toedac: task {state.id[:SHORT_ID]} {standing}: {goal}" + (f" ({why})" if why else "")
    return {
        "id": f"{state.id}:{state.version}",
        "kind": "stop",
        "reason": state.reason,
        "question": asked[0].question[:_LONGEST_QUESTION] if asked else None,
        **_about(state, state),
        "text": safe(text),
        "on": "stop",
        "status": state.status,
    }


def _about(root: TaskState, task: TaskState) -> Notice:
    goal = shorten(root.spec.target.goal, 500)
    return {"task": task.id, "root": root.id, "thread": root.thread, "goal": goal}


def _why(state: TaskState, asked: Sequence[Request]) -> str:
    if state.status == "failed" and state.stopping:
        return shorten(state.stopping.detail)
    if state.status == "needs_input" and asked:
        return f"request {asked[0].id[:SHORT_ID]}: {shorten(asked[0].question.splitlines()[0])}"
    if state.status != "insufficient_evidence":
        return ""
    if changes := state.last_check and state.last_check.protected_changes:
        return shorten(f"protected files: {', '.join(at_most(_NAMED, changes))}")
    return shorten(f"not met: {', '.join(at_most(_NAMED, missing_evidence(state)))}")
