"""The list of threads, each with its trees of tasks."""

from typing import get_args

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.domain.state import Status
from toedac.server.console.pages import PageNumber, Text, ThisVisit

router = APIRouter()
_PAGE = 25


@router.get("/")
def threads(
    visit: ThisVisit, q: Text = "", status: Text = "", project: Text = "", page: PageNumber = 1
) -> Response:
    found = visit.browser.threads(status, project, q.strip(), _PAGE, (page - 1) * _PAGE)
    return visit.page(
        "threads.html",
        threads=found,
        wanted={"q": q, "status": status, "project": project},
        statuses=get_args(Status),
        projects=visit.browser.projects(),
        page=page,
        per_page=_PAGE,
    )
