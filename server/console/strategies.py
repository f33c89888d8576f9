"""Which recoveries work, and the handlings behind each figure."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.experience.rates import ENOUGH_CASES
from toedac.experience.strategies import Wanted, Week, weeks
from toedac.projections.points import moment
from toedac.server.console.pages import PageNumber, Text, ThisVisit

router = APIRouter()
_ROWS, _HANDLINGS, _WEEKS = 100, 50, 13


@router.get("/strategies")
def strategies(
    visit: ThisVisit,
    by: Literal["", "fix", "project", "week"] = "",
    failure_class: Text = "",
    project: Text = "",
    since: Text = "",
    page: PageNumber = 1,
) -> Response:
    experience = visit.service.experience
    scope = (failure_class or None, project or None, since or None)
    rows = list(map(dict, experience.strategies(by or None, *scope)))
    weekly = rows if by == "week" else list(map(dict, experience.strategies("week", *scope)))
    return visit.page(
        "strategies.html",
        by=by,
        wanted={"failure_class": failure_class, "project": project, "since": since},
        rows=rows,
        weeks=_without_gaps(weeks(weekly)),
        classes=experience.classes,
        projects=visit.browser.projects(),
        enough=ENOUGH_CASES,
        page=page,
        per_page=_ROWS,
    )


@router.get("/handlings")
def list_handlings(
    visit: ThisVisit,
    failure_class: Text = "",
    strategy: Text = "",
    fix: Text | None = None,
    project: Text = "",
    week: Text = "",
    since: Text = "",
    recovered: bool | None = None,
    page: PageNumber = 1,
) -> Response:
    wanted = Wanted(
        failure_class=failure_class or None,
        strategy=strategy or None,
        fix=fix,
        project=project or None,
        week=week or None,
        since=moment("since", since) if since else None,
        recovered=recovered,
    )
    rows = visit.service.experience.handlings(wanted, _HANDLINGS, (page - 1) * _HANDLINGS)
    return visit.page("handlings.html", wanted=wanted, rows=rows, page=page, per_page=_HANDLINGS)


def _without_gaps(known: Sequence[Week]) -> list[Week]:
    """The latest weeks, quiet ones included, so that the axis is even."""
    if not known:
        return []
    named, last = {week.name: week for week in known}, date.fromisoformat(known[-1].name)
    names = (f"{last - timedelta(weeks=back):%G-W%V}" for back in reversed(range(_WEEKS)))
    return [named.get(name, Week(name, 0, 0)) for name in names]
