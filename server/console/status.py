"""The first page: what needs the owner, what is running and what has finished."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from toedac.projections.status.sorting import abridged
from toedac.server.console.answered import after_answer
from toedac.server.console.inbox import cards
from toedac.server.console.pages import Text, ThisVisit
from toedac.server.console.previews import Previews

router = APIRouter()
_SHOWN = 20


@router.get("/")
def status(visit: ThisVisit, since: Text = "", all: bool = False, answered: Text = "") -> Response:
    query = visit.request.query_params
    if {"q", "status", "project", "page"} & query.keys():  # An address of the threads, of old.
        return RedirectResponse(f"/threads?{query}", 307)
    overview = visit.service.status.overview(since or None)
    brief, most = abridged(overview), None if all else _SHOWN
    wanted = {need.request for need, _ in brief.needs_you[:most]}
    requests = [each for each in visit.service.history.inbox().items if each.id in wanted]
    return visit.page(
        "status.html",
        overview=overview,
        answered=after_answer(visit, answered, overview),
        brief=brief,
        most=most,
        since=since,
        requests={card["id"]: card for card in cards(visit, requests)},
        preview=Previews(visit.browser.blob),
    )


@router.post("/dismiss/{task}")
def dismiss(visit: ThisVisit, task: Text) -> Response:
    visit.service.status.dismiss([task])
    return RedirectResponse("/", 303)
