"""A task's patch, and taking it back."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from toedac.domain.changes import OUT_OF_REACH, Reverted
from toedac.domain.text import SHORT_ID, unpack_path
from toedac.server.console.pages import Text, ThisVisit, Visit
from toedac.server.media import inert, named

router = APIRouter(prefix="/tasks/{task}")


@router.get("/changes")
def show_changes(visit: ThisVisit, task: Text) -> Response:
    return _page(visit, task, None)


@router.post("/changes")
def revert(visit: ThisVisit, task: Text, path: Annotated[Text, Form()] = "") -> Response:
    paths = [unpack_path(path)] if path else []
    return _page(visit, task, visit.service.review.revert(task, paths))


@router.get("/patch")
def download(visit: ThisVisit, task: Text) -> Response:
    found = visit.service.review.patch(task)
    return named(inert(found.content), f"{found.task[:SHORT_ID]}.patch", download=True)


def _page(visit: Visit, task: str, done: Reverted | None) -> Response:
    found, history = visit.service.review.patch(task), visit.service.history
    lineage = visit.browser.lineage(found.task)
    at_rest = all(each["status"] not in ("running", "sleeping") for each in lineage)
    return visit.page(
        "changes.html",
        lineage=lineage,
        found=found,
        done=done,
        at_rest=at_rest,
        revertible=at_rest and not history.is_imported(found.task),
        out_of_reach=OUT_OF_REACH,
    )
