"""Done means proven: the one rule that lets a task complete."""

from typing import Literal

from toedac.domain.state import TaskState


def criterion_status(state: TaskState, criterion: str) -> Literal["met", "unmet", "unchecked"]:
    check = state.last_check
    if check is None or check.target_version != state.target_version:
        return "unchecked"
    result = check.results.get(criterion)
    if result is None or result.verdict == "broken":
        return "unchecked"
    return "met" if result.proven else "unmet"


def missing_evidence(state: TaskState) -> list[str]:
    return [c.id for c in state.spec.target.criteria if criterion_status(state, c.id) != "met"]


def obstacle(state: TaskState) -> str | None:
    """Why the task cannot complete now, or None if it can."""
    if missing := missing_evidence(state):
        return f"no passing evidence since the last action for {', '.join(missing)}"
    if state.last_check is None or state.checked_in != state.epoch:
        return "the evidence is from an earlier session"
    if state.last_check.protected_changes:
        return f"protected files changed: {', '.join(state.last_check.protected_changes)}"
    if state.effects or state.open:
        return "an action or a fix is still unsettled"
    if state.requests:
        return "a request is still open"
    if state.rejection or state.stopping:
        return "the task was rejected or cancelled"
    return None
