"""What a task has changed, and taking it back."""

from typing import Any

from fastapi import Response

from toedac.domain.changes import Reverted
from toedac.projections.changes.patch import Patch
from toedac.server.auth import CallersService
from toedac.server.media import inert
from toedac.server.routes.common import WRITE, Body, TaskId, routes

router = routes("review")
_BYTES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/plain": {}, "application/octet-stream": {}}}
}


class Reversion(Body):
    paths: tuple[str, ...] = ()
    """Only these files and folders of the workspace."""
    dry_run: bool = False
    """Only say what it would do."""


@router.get("/tasks/{task}/changes")
def show_changes(service: CallersService, task: TaskId) -> Patch:
    """Its changed files, its patch as text, and what that leaves out."""
    return service.review.patch(task)


@router.get("/tasks/{task}/patch", response_class=Response, responses=_BYTES)
def read_patch(service: CallersService, task: TaskId) -> Response:
    """Its patch, byte for byte."""
    return inert(service.review.patch(task).content)


@router.post("/tasks/{task}/revert", dependencies=WRITE)
def revert_task(service: CallersService, task: TaskId, body: Reversion | None = None) -> Reverted:
    """Put back the files that it changed. See `refused` for those that could not be."""
    body = body or Reversion()
    return service.review.revert(task, body.paths, body.dry_run)
