"""Starting and stopping tasks, which only the owner may."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from toedac.domain.errors import BadInput
from toedac.domain.text import clean, shorten
from toedac.projections.report import Report
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, Body, TaskId, Values, routes
from toedac.taskfile.options import Options

router = routes("tasks")


class NewTask(Body):
    """Give `file`, or `task` and `workspace`."""

    file: str | None = None
    """The absolute path of a task file on the server's machine."""
    task: dict[str, Any] | None = None
    """A task, as a file would hold it. `toedac schema task` prints its schema."""
    workspace: str | None = None
    """An absolute path; by default the file's folder."""
    inputs: Annotated[Values, Field(default_factory=dict)]
    budget: Annotated[Values, Field(default_factory=dict)]
    thread: str | None = None
    """The thread to join."""
    queue: str | None = None
    """Leave it to the workers of this queue, such as `default`."""
    worktree: bool = False
    """Work on a new git branch, and commit there when done."""
    label: str | None = None
    """Measure it under this name in `strategies`."""


class Resumption(Body):
    note: str | None = None
    """A remark for the reasoner and the agents."""
    fix: str | None = None
    """For a task that stopped on unmet criteria: a command to run before they are checked."""


@router.post("/tasks", status_code=202, dependencies=WRITE)
def start_task(service: CallersService, new: NewTask) -> Report:
    """Start a task in the background, or submit it to a queue."""
    service.caller.acting("control")
    file, workspace = absolute("file", new.file), absolute("workspace", new.workspace)
    task = new.task if file is None else file
    if task is None or (file and new.task is not None):
        raise BadInput("give either file or task")
    if not (file or workspace):
        raise BadInput("a task that is not a file needs a workspace")
    loaded = service.tasks.load(
        task, Options(new.inputs, new.budget, worktree=new.worktree, label=new.label), workspace
    )
    if new.queue is not None:
        return service.tasks.submit(loaded, new.queue, new.thread)
    return service.tasks.start(loaded, new.thread)


@router.post("/tasks/{task}/resume", status_code=202, dependencies=WRITE)
def resume_task(service: CallersService, task: TaskId, body: Resumption | None = None) -> Report:
    """Go on with it in the background: on a worker, if it was submitted."""
    body = body or Resumption()
    return service.tasks.resume_in_background(task, body.note, body.fix)


@router.post("/tasks/{task}/pause", dependencies=WRITE)
def pause_task(service: CallersService, task: TaskId) -> Report:
    """Stop it for now, with its children."""
    return service.tasks.pause(task)


@router.post("/tasks/{task}/cancel", dependencies=WRITE)
def cancel_task(service: CallersService, task: TaskId) -> Report:
    """End it for good, and run `undo`."""
    return service.tasks.cancel(task)


def absolute(name: str, path: str | None) -> Path | None:
    """The server's working directory means nothing to its callers."""
    if path is not None and not (path.startswith("/") and clean(path) == path):
        raise BadInput(f'{name} must be an absolute path, not "{shorten(path, 80)}"')
    return None if path is None else Path(path)
