"""One run against another."""

from typing import Annotated

from fastapi import Query

from toedac.projections.comparison.model import Comparison
from toedac.server.auth import CallersService
from toedac.server.routes.common import TaskId, routes

router = routes("history")
_OTHER = "A task's id; by default the last completed one with the same goal and workspace."


@router.get("/tasks/{task}/compare")
def compare_tasks(
    service: CallersService,
    task: TaskId,
    other: Annotated[str | None, Query(description=_OTHER)] = None,
) -> Comparison:
    """How it differs from an `other` run: steps, commit, files, task file, inputs and probes."""
    return service.comparing.compare(task, other)
