"""Going on with a thread from a finished task's page."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response

from toedac.server.console.pages import Text, ThisVisit
from toedac.taskfile.options import Options

router = APIRouter()


@router.post("/continue/{task}")
def continue_thread(
    visit: ThisVisit,
    task: Text,
    goal: Annotated[Text, Form()],
    check: Annotated[Text, Form()] = "",
) -> Response:
    options = Options(checks=[check.strip()] if check.strip() else [])
    new = visit.service.threads.follow_up(task, goal.strip(), options)
    return RedirectResponse(f"/tasks/{visit.service.tasks.start(new.task, new.thread).id}", 303)
