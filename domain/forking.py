"""What a fork takes over from its original."""

from typing import Any

from toedac.domain import events as ev
from toedac.domain.phases import kind_of, name_of
from toedac.domain.progress import Progress
from toedac.domain.state import TaskState

INHERITED_START = 1
"""Stands for the version of a start that was the original's, and so comes before the fork's own."""
_OF_OWN_WORK = (ev.TargetFixed, ev.Surveyed, ev.FailureRecorded, ev.TargetChecked, ev.Forked)
WITH_CHECKPOINT = (*_OF_OWN_WORK, ev.FilesFound, ev.Suspended, ev.Ended)


def checkpoint_in(event: ev.Event) -> str | None:
    if isinstance(event, ev.FailureRecorded):
        return event.failure.workspace
    if isinstance(event, ev.Suspended | ev.Ended):
        return event.files.checkpoint if event.files else None
    looked = ev.TargetFixed | ev.Surveyed | ev.TargetChecked | ev.Forked | ev.FilesFound
    return event.workspace if isinstance(event, looked) else None


def fit_to_fork(state: TaskState) -> tuple[type[ev.Event], ...]:
    """Whose checkpoints. A child that is under way begins again, so not on its own half work."""
    return _OF_OWN_WORK if state.awaited() or _under_way(state) else WITH_CHECKPOINT


def inheritance(state: TaskState, files_at: int, checkpoint: str) -> ev.Forked:
    stage: Any = "observe" if state.stage in ("estimate", "plan") else state.stage
    return ev.Forked(
        origin=ev.Origin(task=state.id, version=state.version, files_at=files_at),
        workspace=checkpoint,
        stage=stage,
        budget=state.budget,
        target_version=state.target_version,
        baseline=state.baseline,
        plan_version=state.plan_version,
        plan=state.plan,
        rewritten=state.rewritten,
        actions={
            name_of(step): _inherited(progress)
            for step, progress in state.steps.items()
            if kind_of(step) == "action"
        },
        outputs=state.outputs | state.exported,
        round=state.round,
        measured={scope: rounds.values for scope, rounds in state.rounds.items()},
        verdicts={scope: r.verdict for scope, r in state.rounds.items() if r.verdict},
        notes=state.focus.notes,
        delegated=state.delegated,
        opened_by_agent=state.trace.opened,
    )


def suspects_of(state: TaskState) -> dict[str, str]:
    """A child that is under way begins again in the fork, and may have changed protected files."""
    return state.suspects | _under_way(state)


def _under_way(state: TaskState) -> dict[str, str]:
    return {
        file: attempt.started.child
        for attempt in state.open.values()
        if attempt.started.child and not attempt.finished
        if (file := state.action(attempt.started.key.action).task)
    }


def _inherited(progress: Progress) -> ev.Inherited:
    status: Any = progress.status
    if status == "running":
        status = "unknown"
    elif (status == "succeeded" and progress.service) or progress.wreck:
        status = "pending"  # That process is the original's, so the fork starts one of its own.
    # The attempt that did not pass is made again under its own number, to fail as it did.
    again = status in ("failed", "unknown")
    return ev.Inherited(
        status=status,
        started=progress.first_start is not None,
        attempts=progress.attempts,
        round=progress.round,
        number=max(progress.number - again, 0),
    )
