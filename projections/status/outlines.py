"""For each task, the few facts from which `status` tells how it stands without replaying it."""

from collections.abc import Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from toedac.domain import events as ev
from toedac.domain.base import Model
from toedac.domain.changes import ChangedFiles
from toedac.domain.checkpoint import listed
from toedac.domain.work import Process, UndoLeft
from toedac.projections.status.queries import SQL
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged

# After one of these in a family, what was dismissed there is shown again.
_NEWS = (
    *(ev.SessionStarted, ev.Suspended, ev.Stopping, ev.Ended, ev.Submitted, ev.Amended),
    *(ev.RequestOpened, ev.RequestAnswered, ev.UndoFinished, ev.AgentActed, ev.AgentHandled),
)
_FACTS = (
    *(ev.TaskCreated, ev.FailureRecorded, ev.TargetChecked, ev.FilesReverted, ev.Dismissed),
    ev.UndoStarted,
)


class Outline(Model):
    runner: Process | None = None
    """Of the session that has not ended."""
    wakes: AwareDatetime | None = None
    awaits: str | None = None
    """The latest word that no session has acted on: "answered", "amended" or "stopping"."""
    error: str | None = None
    """The headline of the latest failure."""
    verdict: str | None = None
    """Why it failed, for people."""
    unmet: dict[str, str] = Field(default_factory=dict)
    """What the latest target check found of the criteria that it did not prove."""
    protected: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()
    deleted_checks: tuple[str, ...] = ()
    """The doubtful files that a completed task has deleted, until they are put back."""
    unproven: int = 0
    """How many sessions running have ended for want of evidence."""
    failed_undos: tuple[str, ...] = ()
    left_undos: dict[str, UndoLeft] = Field(default_factory=dict)
    """Those of them that never ran to an end."""
    changes: ChangedFiles | None = None
    branch: str | None = None
    """Its own, if it works in a worktree."""
    dismissed: str | None = None
    """The kind of need that the owner has waved away."""


def project_outlines(cursor: Cursor, batch: Sequence[Logged]) -> None:
    records = [record for _, record in batch if isinstance(record.data, (*_NEWS, *_FACTS))]
    if not records:
        return
    parents = {r.stream: r.data.parent for r in records if isinstance(r.data, ev.TaskCreated)}
    named = {*(record.stream for record in records), *filter(None, parents.values())}
    rows = cursor.execute(SQL["outlines"], [list(named)]).fetchall()
    roots, ended = ({row["task"]: row[key] for row in rows} for key in ("root", "ended"))
    outlines = {row["task"]: Outline.model_validate(row["facts"]) for row in rows}
    for record in records:
        task, event = record.stream, record.data
        if isinstance(event, ev.TaskCreated):
            roots[task], outlines[task] = roots.get(event.parent, task), Outline()
        if isinstance(event, ev.Ended):
            ended[task] = record.at
        outlines[task] = outlines[task].model_copy(update=_after(outlines[task], event))
        if isinstance(event, _NEWS) and outlines[root := roots[task]].dismissed:
            outlines[root] = outlines[root].model_copy(update={"dismissed": None})
    cursor.executemany(
        SQL["keep_outline"],
        [
            (task, roots[task], ended.get(task), outline.model_dump_json(exclude_defaults=True))
            for task, outline in outlines.items()
        ],
    )


def _after(outline: Outline, event: ev.Event) -> dict[str, Any]:
    match event:
        case ev.TaskCreated() if event.worktree:
            return {"branch": event.worktree.branch}
        case ev.SessionStarted():
            return {"runner": event.runner, "wakes": None}
        case ev.Suspended() | ev.Ended():
            return _at_rest(outline, event)
        case ev.RequestAnswered():
            return {"awaits": "answered"}
        case ev.Amended():
            return {"awaits": "amended", "unproven": 0}
        case ev.Stopping():
            return {"awaits": "stopping", "verdict": event.detail}
        case ev.FailureRecorded():
            return {"error": event.failure.headline}
        case ev.TargetChecked():
            return {
                "unmet": {
                    name: r.detail or "" for name, r in event.results.items() if not r.proven
                },
                "protected": event.protected_changes,
                "doubtful": event.doubtful_changes,
            }
        case ev.UndoStarted() if event.action in outline.failed_undos:
            return _undone(outline, event.action, False, "unknown")
        case ev.UndoFinished():
            return _undone(outline, event.action, event.exit_code == 0, event.left)
        case ev.FilesReverted() if changes := outline.changes:
            reverted = tuple(sorted({*changes.reverted, *event.paths}))
            return {
                "changes": changes.model_copy(update={"reverted": reverted}),
                "deleted_checks": tuple(p for p in outline.deleted_checks if p not in reverted),
            }
        case ev.Dismissed():
            return {"dismissed": event.need}
    return {}


def _undone(outline: Outline, action: str, passed: bool, left: UndoLeft | None) -> dict[str, Any]:
    others = tuple(name for name in outline.failed_undos if name != action)
    still = {name: how for name, how in outline.left_undos.items() if name != action}
    return {
        "failed_undos": others if passed else (*others, action),
        "left_undos": still | ({action: left} if left else {}),
    }


def _at_rest(outline: Outline, event: ev.Suspended | ev.Ended) -> dict[str, Any]:
    changes = event.files.changes if event.files else outline.changes
    doubts = paths_of(outline.doubtful, changes) if event.status == "completed" else {}
    return {
        "runner": None,
        "awaits": None,
        "wakes": event.until if isinstance(event, ev.Suspended) else None,
        "unproven": outline.unproven + 1 if event.status == "insufficient_evidence" else 0,
        "changes": changes,
        "deleted_checks": tuple(path for path, kind in doubts.items() if kind == "deleted"),
    }


def paths_of(named: Sequence[str], changes: ChangedFiles | None) -> dict[str, str]:
    """Those of a task's changes that a target check has named, with what was done to each."""
    kinds = changes.kinds if changes and named else {}
    done = {path: kind for kind, paths in kinds.items() if kind != "reverted" for path in paths}
    told = zip(done, listed(done), strict=True)
    return {path: done[path] for path, name in told if name in named}
