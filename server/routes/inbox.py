"""What needs the owner: open requests and the rest, and answering or dismissing it."""

from typing import Annotated

from fastapi import Query

from toedac.domain.requests import Verdict
from toedac.projections.report import Report
from toedac.projections.status.overview import Dismissal, Overview
from toedac.rows import OpenRequest, Page
from toedac.server.auth import CallersService
from toedac.server.routes.common import PAGE, WRITE, After, Body, Limit, TaskId, Values, routes

router = routes("inbox")


class NewAnswer(Body):
    """An answer to one request."""

    verdict: Verdict
    fix: str | None = None
    """With the verdict `fix`: the command to run before one more try."""
    instead: str | None = None
    """Or a command to run in the action's place."""
    set: str | None = None
    """Or NAME=VALUE: a variable to set for the rest of the task."""
    budget: Values | None = None
    """New totals."""
    text: str | None = None
    """A remark for the reasoner and the agents."""
    always: bool = False
    """With `approve` or `fix`: let that fix run unattended in the project. For the owner only."""
    go: bool = False
    """Then go on in the background, and tell of the root task. For the owner only."""


@router.get("/requests")
def inbox(service: CallersService, after: After = None, limit: Limit = PAGE) -> Page[OpenRequest]:
    """The inbox: open requests, the oldest first."""
    return service.history.inbox(after, limit)


@router.post("/requests/{request}/answer", dependencies=WRITE)
def answer(service: CallersService, request: str, word: NewAnswer) -> Report:
    """Answer one. Without `go` this runs nothing; `resume` goes on."""
    service.caller.acting("control" if word.go else "answer")
    answered = service.tasks.answer(
        request, word.verdict, word.fix, word.budget, word.text, word.instead, word.set, word.always
    )
    return service.tasks.go_on(answered, background=True) if word.go else answered


@router.get("/status")
def status(
    service: CallersService,
    since: Annotated[
        str | None, Query(description="Bounds `finished`: a time, or a duration ago; 1d if absent.")
    ] = None,
) -> Overview:
    """What needs the owner, what is running and what has finished."""
    return service.status.overview(since)


@router.post("/tasks/{task}/dismiss", dependencies=WRITE)
def dismiss_task(service: CallersService, task: TaskId) -> Dismissal:
    """Take it out of `needs_you`, until something new happens to it."""
    return service.status.dismiss([task])[0]
