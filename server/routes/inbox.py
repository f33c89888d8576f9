"""Open requests, and answering them."""

from toedac.domain.requests import Verdict
from toedac.projections.report import Report
from toedac.rows import OpenRequest, Page
from toedac.server.auth import CallersService
from toedac.server.routes.common import PAGE, WRITE, After, Body, Limit, Values, routes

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


@router.get("/requests")
def inbox(service: CallersService, after: After = None, limit: Limit = PAGE) -> Page[OpenRequest]:
    """The inbox: open requests, the oldest first."""
    return service.history.inbox(after, limit)


@router.post("/requests/{request}/answer", dependencies=WRITE)
def answer(service: CallersService, request: str, word: NewAnswer) -> Report:
    """Answer one. This runs nothing; `resume` goes on."""
    return service.tasks.answer(
        request, word.verdict, word.fix, word.budget, word.text, word.instead, word.set
    )
