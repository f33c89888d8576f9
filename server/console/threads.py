"""The list of threads, each with its trees of tasks."""

from typing import get_args

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.domain.state import Status
from toedac.projections.views import Row
from toedac.server.console.pages import PageNumber, Text, ThisVisit

router = APIRouter()
_PAGE = 25


@router.get("/threads")
def threads(
    visit: ThisVisit,
    q: Text = "",
    status: Text = "",
    project: Text = "",
    commands: bool = False,
    page: PageNumber = 1,
) -> Response:
    """Those of `exec` are shown only with ``commands``, or to a search."""
    text, offset = q.strip(), (page - 1) * _PAGE
    found = visit.browser.threads(status, project, text, _PAGE, offset, commands or bool(text))
    return visit.page(
        "threads.html",
        threads=found,
        chosen=_chosen,
        wanted={"q": q, "status": status, "project": project, "commands": commands},
        dead=visit.service.history.dead_runners(),
        statuses=get_args(Status),
        projects=visit.browser.projects(),
        page=page,
        per_page=_PAGE,
    )


def _chosen(tasks: list[Row], most: int | None) -> tuple[list[Row], list[Row]]:
    """Those to show, in their order, and the rest. The troubled are the last to be left out."""
    shown = {task["id"] for task in sorted(tasks, key=lambda task: not task["troubled"])[:most]}
    return [t for t in tasks if t["id"] in shown], [t for t in tasks if t["id"] not in shown]
