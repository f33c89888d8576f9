"""Open requests, and answering them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from toedac.domain.errors import BadInput
from toedac.domain.phases import kind_of, name_of
from toedac.domain.requests import Verdict
from toedac.domain.state import TaskState
from toedac.projections.verdicts import LESSONS
from toedac.rows import OpenRequest
from toedac.server.console.answered import after_answer, carry_on, stalled
from toedac.server.console.pages import PageNumber, Text, ThisVisit, Visit, link
from toedac.server.console.previews import Previews

router = APIRouter(prefix="/inbox")
_PAGE = 20


class AnswerForm(BaseModel):
    """The form under a request."""

    verdict: Verdict | Literal["instead", "set"]
    """The button that was pressed."""
    fix: Text = ""
    instead: Text = ""
    set: Text = ""
    limit: Text = ""
    total: Text = ""
    text: Text = ""
    always: bool = False
    back: Text = ""
    """The task on whose page it was filled in, or "/" for the first page."""


@router.get("")
def inbox(visit: ThisVisit, answered: Text = "", page: PageNumber = 1) -> Response:
    requests, overview = visit.service.history.inbox().items, visit.service.status.overview()
    after = after_answer(visit, answered, overview)
    others = [need for need in overview.needs_you if not after or need.task != after.task]
    return visit.page(
        "inbox.html",
        requests=cards(visit, requests[(page - 1) * _PAGE : page * _PAGE]),
        preview=Previews(visit.browser.blob),
        per_page=_PAGE,
        total=len(requests),
        page=page,
        answered=after,
        stalled=stalled(visit, others, _PAGE),
    )


@router.post("/{request}")
def answer(visit: ThisVisit, request: Text, word: Annotated[AnswerForm, Form()]) -> Response:
    typed = (word.total, word.text, word.fix, word.instead, word.set)
    total, text, fix, instead, variable = (given.strip() or None for given in typed)
    verdict: Any = "fix" if word.verdict in LESSONS else word.verdict
    budget = {word.limit: total} if total else None
    if verdict == "fix" and (fix or instead or variable) and not getattr(word, word.verdict):
        raise BadInput("that button goes with the field beside it, which is empty")
    answered = visit.service.tasks.answer(
        request, verdict, fix, budget, text, instead, variable, word.always
    )
    carry_on(visit, answered)
    back = f"/tasks/{word.back}" if word.back.isalnum() else "/" if word.back == "/" else "/inbox"
    return RedirectResponse(link(back, answered=answered.id), 303)


def failed_command(state: TaskState, step: str | None) -> str | None:
    """What "once more" refers to. A question about a failure does not repeat it."""
    if step is None or step not in state.episodes:
        return None
    if kind_of(step) == "action" and name_of(step) in state.graph.actions:
        return state.action(name_of(step)).command
    return state.episodes[step].failure.command


def cards(visit: Visit, requests: list[OpenRequest]) -> list[dict[str, Any]]:
    return [
        dict(each, command=failed_command(visit.browser.state(each.task), each.step))
        for each in requests
    ]
