"""Open requests, and answering them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from toedac.domain.errors import BadInput, Forbidden
from toedac.domain.phases import kind_of, name_of
from toedac.domain.state import FINAL, TaskState
from toedac.domain.trace import AWAITING_AGENT
from toedac.projections.family import is_waiting
from toedac.projections.views import Row
from toedac.server.console.pages import PageNumber, Text, ThisVisit, Visit, link
from toedac.server.console.previews import Previews

router = APIRouter(prefix="/inbox")
_PAGE = 20


class AnswerForm(BaseModel):
    """The form under a request."""

    verdict: Literal["approve", "reject", "fix", "budget", "skip"]
    fix: Text = ""
    limit: Text = ""
    total: Text = ""
    text: Text = ""
    back: Text = ""
    """The task on whose page it was filled in."""


@router.get("")
def inbox(visit: ThisVisit, answered: Text = "", page: PageNumber = 1) -> Response:
    app = visit.desk.app
    requests = app.views.inbox()
    task = answered and app.log.find_task(answered)
    return _page(
        visit,
        200,
        requests=requests[(page - 1) * _PAGE : page * _PAGE],
        total=len(requests),
        page=page,
        answered=task and visit.browser.lineage(task)[0],
        resumable=task and could_go_on(visit, task),
    )


@router.post("/{request}")
def answer(visit: ThisVisit, request: Text, word: Annotated[AnswerForm, Form()]) -> Response:
    total, fix, text = (given.strip() or None for given in (word.total, word.fix, word.text))
    try:
        budget = {word.limit: total} if total else None
        task = visit.desk.answer(request, word.verdict, fix, budget, text).id
    except BadInput as error:
        asked = [each for each in visit.desk.app.views.inbox() if each["id"] == request]
        if not asked:
            raise
        status = 403 if isinstance(error, Forbidden) else 400
        return _page(visit, status, requests=asked, total=1, page=1, typed=word, problem=str(error))
    if word.back.isalnum():
        return RedirectResponse(link(f"/tasks/{word.back}", answered=task), 303)
    return RedirectResponse(link("/inbox", answered=task), 303)


def could_go_on(visit: Visit, task: str) -> bool:
    """Whether resuming the root of this task's family would have something to do."""
    log, root = visit.desk.app.log, visit.browser.lineage(task)[0]
    if root["status"] in (*FINAL, "running", "sleeping") or root["reason"] == AWAITING_AGENT:
        return False
    return not is_waiting(log, visit.replays.of(root["id"]).state(root["version"]))


def failed_command(state: TaskState, step: str | None) -> str | None:
    """What "once more" refers to. A question about a failure does not repeat it."""
    if step is None or step not in state.episodes:
        return None
    if kind_of(step) == "action" and name_of(step) in state.graph.actions:
        return state.action(name_of(step)).command
    return state.episodes[step].failure.command


def _page(visit: Visit, status: int, requests: list[Row], **values: Any) -> Response:
    log = visit.desk.app.log
    for request in requests:
        state = visit.replays.of(request["task"]).state(log.last_version(request["task"]))
        request["command"] = failed_command(state, request["step"])
    values |= {"requests": requests, "per_page": _PAGE, "preview": Previews(log.blobs)}
    return visit.page("inbox.html", status, **values)
