"""Open requests, and answering them."""

from toedac.projections.report import Report
from toedac.rows import OpenRequest, Page
from toedac.server.auth import CallersDesk
from toedac.server.routes.common import PAGE, WRITE, After, Body, Limit, Values, routes
from toedac.service.tasks import Verdict

router = routes("inbox")


class NewAnswer(Body):
    """An answer to one request."""

    verdict: Verdict
    fix: str | None = None
    """With the verdict `fix`: the command to run before one more try."""
    budget: Values | None = None
    """New totals."""
    text: str | None = None
    """A remark for the reasoner and the agents."""


@router.get("/requests")
def inbox(desk: CallersDesk, after: After = None, limit: Limit = PAGE) -> Page[OpenRequest]:
    """The inbox: open requests, the oldest first."""
    return desk.inbox(after, limit)


@router.post("/requests/{request}/answer", dependencies=WRITE)
def answer(desk: CallersDesk, request: str, word: NewAnswer) -> Report:
    """Answer one. This runs nothing; `resume` goes on."""
    return desk.answer(request, word.verdict, word.fix, word.budget, word.text)
