"""What an outside agent is told about its task."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pydantic import JsonValue

from toedac.domain.base import Model
from toedac.domain.checks import CheckResult, Criterion
from toedac.domain.completion import criterion_status, missing_evidence
from toedac.domain.errors import BadInput
from toedac.domain.forecast import Forecast
from toedac.domain.phases import Phase
from toedac.domain.plan import Probe
from toedac.domain.requests import Request
from toedac.domain.state import Status, TaskState
from toedac.domain.text import SHORT_ID, count, unpack_path
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.projections.threads import told
from toedac.storage.files.decoding import readable

_OUTPUTS_SHOWN = 5


class Shown(Model):
    """What the engine found."""

    id: str
    """The criterion or probe."""
    status: Literal["met", "unmet", "unchecked"]
    """Unchecked also if the checker could not run, or a person has yet to say yes."""
    check: dict[str, JsonValue]
    """What it runs or reads."""
    detail: str | None
    """The finding in one line."""
    output: str | None
    """The telling part of what its command printed."""
    evidence: tuple[str, ...]
    """Hashes of the whole of it."""


class Standing(Model):
    """Where a task stands after an outside agent's move."""

    id: str
    """The task's id."""
    done: bool
    """Whether it is completed."""
    next: str
    """What the agent should do now."""
    status: Status
    """Pending while the engine waits for the agent."""
    reason: str | None
    """Why it is not running."""
    phase: Phase
    """Where in the loop it is."""
    goal: str
    """What it is for."""
    workspace: str
    """The folder in which its checks run."""
    must_not: tuple[str, ...]
    """What must not happen."""
    references: tuple[str, ...]
    """What explains the task."""
    protect: tuple[str, ...]
    """The target's protected files. Checker configuration is protected too."""
    criteria: tuple[Shown, ...]
    """What must be proven."""
    missing_evidence: tuple[str, ...]
    """The criteria that are not met."""
    protected_changes: tuple[str, ...]
    """Protected files that the last check found changed, added or deleted."""
    doubtful_changes: tuple[str, ...]
    """Changed files that may be part of a check, though they do not forbid completion."""
    claims_left: int
    """How often the agent may still claim to be done."""
    requests: tuple[Request, ...]
    """What the owner has yet to answer."""
    notes: tuple[str, ...]
    """The owner's remarks."""
    earlier: tuple[str, ...] = ()
    """For a follow-up: the thread's first task and its latest, with how each went."""


class Facts(Standing):
    """The answer to an observation."""

    facts: tuple[Shown, ...]
    """What the task's probes and the agent's showed."""
    refused: tuple[str, ...]
    """The agent's probes that did not run, since the grant does not cover them."""


class Outlook(Standing):
    """The answer to an assessment."""

    forecast: Forecast | None
    """How similar tasks went; absent if the task stopped before Estimate."""
    risks: tuple[str, ...]
    """The engine's warnings."""


def standing(state: TaskState, blob: Callable[[str], bytes]) -> Standing:
    target = state.spec.target
    results = state.last_check.results if state.last_check else {}
    missing = missing_evidence(state)
    explained = missing[:_OUTPUTS_SHOWN]
    return Standing(
        id=state.id,
        done=state.status == "completed",
        next=_next(state),
        status=state.status,
        reason=state.reason,
        phase=state.phase,
        goal=target.goal,
        workspace=unpack_path(state.workspace).encode(errors="replace").decode(),
        must_not=target.must_not,
        references=target.references,
        protect=target.protect,
        criteria=tuple(
            _shown(
                c,
                criterion_status(state, c),
                results.get(c.id),
                blob if c.id in explained else None,
            )
            for c in target.criteria
        ),
        missing_evidence=tuple(missing),
        protected_changes=state.last_check.protected_changes if state.last_check else (),
        doubtful_changes=state.last_check.doubtful_changes if state.last_check else (),
        claims_left=_claims_left(state),
        requests=tuple(state.requests.values()),
        notes=state.focus.notes,
        earlier=told(state.heritage),
    )


def facts(state: TaskState, blob: Callable[[str], bytes]) -> tuple[Shown, ...]:
    found = ((probe, state.facts.get(name)) for name, probe in state.probes.items())
    return tuple(
        _shown(
            probe,
            result.verdict if result.verdict in ("met", "unmet") else "unchecked",
            result,
            blob,
        )
        for probe, result in found
        if result
    )


def _shown(
    check: Criterion | Probe,
    status: str,
    result: CheckResult | None,
    blob: Callable[[str], bytes] | None,
) -> Shown:
    evidence, output = result.evidence if result else (), None
    for item in evidence:
        if blob and item.name == "output":
            with suppress(BadInput):  # It may have been purged.
                output = excerpt(readable(blob(item.hash))) or None
    return Shown.model_validate(
        {
            "id": check.id,
            "status": status,
            "check": check.model_dump(exclude_defaults=True, exclude={"id", "fixes"}),
            "detail": result.detail if result else None,
            "output": output,
            "evidence": [item.hash for item in evidence],
        }
    )


def _claims_left(state: TaskState) -> int:
    return max(state.budget.rounds - state.trace.claims, 0)


def _next(state: TaskState) -> str:
    left = f"You have {count(_claims_left(state), 'claim')} left."
    if state.status == "completed" and state.last_check and state.last_check.doubtful_changes:
        return (
            "Every criterion is proven. The task is complete. Tell the owner that a check may "
            f"rest on {', '.join(state.last_check.doubtful_changes)}."
        )
    if state.status == "completed":
        return "Every criterion is proven. The task is complete."
    if state.final or state.stopping or state.rejection:
        return "The task has ended without being completed. Stop working on it, and say so."
    if state.trace.held:
        return "The owner has paused the task. Stop working on it until they resume it."
    if state.requests:
        names = ", ".join(name[:SHORT_ID] for name in state.requests)
        return (
            f"The task is not complete, and waits for its owner to answer request {names}, which "
            "`toedac inbox` shows. Tell them; only they may answer. Afterwards carry on."
        )
    if state.reason == "interrupted":
        return "The engine was interrupted. Make the same call again."
    if state.last_check and state.last_check.protected_changes:
        return (
            "Not done: protected files have changed. Undo your changes to them, then claim again; "
            f"if somebody else made them, leave them and tell the owner. {left}"
        )
    if state.status == "insufficient_evidence":
        return f"Not done. Make {', '.join(missing_evidence(state))} pass, then claim again. {left}"
    return f"Do the work, and claim when the criteria should pass. {left}"
