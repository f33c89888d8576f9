"""Going on with a thread, which only the owner may."""

from typing import Annotated, Any

from pydantic import Field

from toedac.domain.errors import BadInput
from toedac.projections.report import Report
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, Body, Values, routes
from toedac.server.routes.tasks import absolute
from toedac.taskfile.options import Options

router = routes("tasks")


class FollowUp(Body):
    """Give one of `goal`, `file` and `task`."""

    goal: str | None = None
    file: str | None = None
    """The absolute path of a task file on the server's machine."""
    task: dict[str, Any] | None = None
    """A task, as a file would hold it."""
    checks: Annotated[list[str], Field(default_factory=list)]
    """Commands that prove the goal."""
    drop: Annotated[list[str], Field(default_factory=list)]
    """Earlier criteria to retire for good."""
    workspace: str | None = None
    """An absolute path; by default the thread's."""
    inputs: Annotated[Values, Field(default_factory=dict)]
    budget: Annotated[Values, Field(default_factory=dict)]
    queue: str | None = None
    """Leave it to the workers of this queue, such as `default`."""
    label: str | None = None
    """Measure it under this name in `strategies`."""


@router.post("/threads/{thread}/continue", status_code=202, dependencies=WRITE)
def continue_thread(service: CallersService, thread: str, new: FollowUp) -> Report:
    """Start the thread's next task in the background. What earlier ones proved must still hold."""
    service.caller.acting("control")
    file, workspace = absolute("file", new.file), absolute("workspace", new.workspace)
    given = [each for each in (new.goal, file, new.task) if each is not None]
    if len(given) != 1:
        raise BadInput("give one of goal, file and task")
    options = Options(new.inputs, new.budget, checks=new.checks, label=new.label)
    follow_up = service.threads.follow_up(thread, given[0], options, workspace, new.drop)
    if new.queue is not None:
        return follow_up.warning(service.tasks.submit(follow_up.task, new.queue, follow_up.thread))
    return follow_up.warning(service.tasks.start(follow_up.task, follow_up.thread))
