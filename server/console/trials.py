"""The trials, and what each has found."""

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.experience.trials import wording
from toedac.server.console.pages import Text, ThisVisit

router = APIRouter(prefix="/trials")
_PAGE = 30


@router.get("")
def trials(visit: ThisVisit, after: Text = "") -> Response:
    found = visit.service.trials.latest(_PAGE + 1, after)
    older = found[_PAGE - 1].id if found[_PAGE:] else None
    return visit.page("trials.html", trials=found[:_PAGE], older=older, wording=wording)


@router.get("/{trial}")
def trial(visit: ThisVisit, trial: Text) -> Response:
    return visit.page("trial.html", trial=visit.service.trials.show(trial), wording=wording)
