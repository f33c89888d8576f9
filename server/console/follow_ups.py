"""Going on with a thread from a finished task's page."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response

from toedac.domain.errors import BadInput
from toedac.server.console.pages import Text, ThisVisit
from toedac.server.console.recent import Recent
from toedac.taskfile.options import Options

router = APIRouter()
WARNINGS = Recent[list[str]](200)
"""By task: what `continue` would have printed as it began."""


@router.post("/continue/{task}")
def continue_thread(
    visit: ThisVisit,
    task: Text,
    goal: Annotated[Text, Form()] = "",
    check: Annotated[Text, Form()] = "",
) -> Response:
    if not goal.strip():
        raise BadInput("the next task needs a goal")
    options = Options(checks=[check.strip()] if check.strip() else [])
    new = visit.service.threads.follow_up(task, goal.strip(), options)
    task = visit.service.tasks.start(new.task, new.thread).id
    WARNINGS.put(task, new.warnings)
    return RedirectResponse(f"/tasks/{task}", 303)
