"""A task against another run."""

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.domain.errors import BadInput, NotFound
from toedac.projections.comparison import wording
from toedac.server.console.pages import Text, ThisVisit

router = APIRouter(prefix="/tasks/{task}")


@router.get("/against")
def compare_runs(visit: ThisVisit, task: Text, other: Text = "") -> Response:
    task, other = visit.service.history.find(task), other.strip()
    found, cause, status = None, None, 200
    try:
        found = visit.service.comparing.compare(task, other or None)
    except BadInput as error:
        cause = str(error)
        if other:  # To have no run to compare with is no mistake of the visitor's.
            status = 404 if isinstance(error, NotFound) else 400
    return visit.page(
        "comparison.html",
        status,
        lineage=visit.browser.lineage(task),
        found=found,
        cause=cause,
        other=other,
        wording=wording,
    )
