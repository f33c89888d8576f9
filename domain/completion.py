"""Done means proven: the one rule that lets a task complete."""

from collections.abc import Mapping
from typing import Literal

from toedac.domain.checks import CheckResult, Criterion
from toedac.domain.phases import RESULT_STEP, step_for
from toedac.domain.state import TaskState


def criterion_status(
    state: TaskState, criterion: Criterion
) -> Literal["met", "unmet", "unchecked"]:
    check = state.last_check
    if check is None or check.target_version != state.target_version:
        return "unchecked"
    result = check.results.get(criterion.id)
    if result is None or result.verdict in ("broken", "deferred"):
        return "unchecked"
    if not result.proven:
        return "unmet"
    awaited = criterion.human and step_for("criterion", criterion.id) not in state.accepted
    return "unchecked" if awaited else "met"


def missing_evidence(state: TaskState) -> list[str]:
    return [c.id for c in state.spec.target.criteria if criterion_status(state, c) != "met"]


def awaits_only_people(state: TaskState) -> bool:
    """A person is asked last, and cannot overrule a machine check or a judge."""
    check = state.last_check
    if check is None or check.target_version != state.target_version or check.protected_changes:
        return False
    return all(result.proven for result in check.results.values())


def outdated_acceptances(state: TaskState, results: Mapping[str, CheckResult]) -> set[str]:
    """The steps whose files are no longer those that the owner was shown.

    Logs, and files that a check writes itself, differ from run to run, so they do not count.
    """
    earlier = state.survey or {}
    changed = {
        step_for("criterion", c.id)
        for c in state.spec.target.criteria
        if (c.file or c.diff) and not c.run and c.id in earlier
        if _files(earlier[c.id]) != _files(results[c.id])
    }
    return changed | {RESULT_STEP} if changed else changed


def _files(result: CheckResult) -> list[str]:
    return [item.hash for item in result.evidence if item.name != "judgement"]


def needs_acceptance(state: TaskState) -> bool:
    """Inherited criteria held before a follow-up began, so alone they show no work."""
    return "result" in state.spec.review or bool(state.last_check and state.last_check.no_work)


def obstacle(state: TaskState) -> str | None:
    """Why the task cannot complete now, or None if it can."""
    if missing := missing_evidence(state):
        return f"no passing evidence since the last action for {', '.join(missing)}"
    if state.last_check is None or state.checked_in != state.epoch:
        return "the evidence is from an earlier session"
    if state.last_check.protected_changes:
        return f"protected files changed: {', '.join(state.last_check.protected_changes)}"
    if state.effects or state.open or state.stage != "work":
        return "an action, a fix or a new plan is still unsettled"
    if needs_acceptance(state) and RESULT_STEP not in state.accepted:
        return "the owner has not accepted the result"
    if state.requests:
        return "a request is still open"
    if state.rejection or state.stopping:
        return "the task was rejected or cancelled"
    return None
