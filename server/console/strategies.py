"""Which recoveries work, whether a change helped, and the handlings behind each figure."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from toedac.experience.measures.differences import MEASURES
from toedac.experience.measures.scope import Scope
from toedac.experience.measures.strategies import Grouping, Order, Period, Wanted, periods
from toedac.experience.measures.uncured import QUESTION_MINUTES
from toedac.experience.rates import ENOUGH_CASES
from toedac.projections.points import moment
from toedac.server.console.pages import PageNumber, Text, ThisVisit, Visit, link
from toedac.server.state import API

router = APIRouter()
_ROWS, _HANDLINGS, _PERIODS = 100, 50, 13
By = Literal["", Grouping]


@dataclass(frozen=True)
class MeasureFilters:
    """As they were typed."""

    failure_class: Text = ""
    project: Text = ""
    label: Text = ""
    since: Text = ""
    until: Text = ""

    def scope(self, visit: Visit) -> Scope:
        return visit.service.measures.scope(*(each or None for each in asdict(self).values()))

    def page(self, visit: Visit, template: str, **values: Any) -> Response:
        return visit.page(
            template,
            wanted=asdict(self),
            scope={name: value for name, value in asdict(self).items() if value},
            classes=visit.service.experience.classes,
            projects=visit.browser.projects(),
            labels=[name for name in visit.service.measures.labels(Scope()) if name],
            per_page=_ROWS,
            csv_link=_csv_link,
            **values,
        )


Filters = Annotated[MeasureFilters, Depends()]


@router.get("/strategies")
def strategies(
    visit: ThisVisit, filters: Filters, by: By = "", sort: Order = "name", page: PageNumber = 1
) -> Response:
    measures, scope = visit.service.measures, filters.scope(visit)
    rows = list(map(dict, measures.strategies(scope, by or None, sort)))
    unit: Grouping = "day" if by == "day" else "week"
    timed = rows if by == unit else list(map(dict, measures.strategies(scope, unit)))
    return filters.page(
        visit,
        "strategies.html",
        by=by,
        sort=sort,
        rows=rows,
        unit=unit,
        periods=_without_gaps(periods(timed, unit), unit),
        enough=ENOUGH_CASES,
        page=page,
    )


@router.get("/strategies/comparison")
def comparison(
    visit: ThisVisit,
    filters: Filters,
    at: Text = "",
    before: Text | None = None,
    after: Text | None = None,
    by: Literal["", "fix", "command", "project"] = "",
    sort: Order = "name",
    page: PageNumber = 1,
) -> Response:
    """With nothing asked, it compares the two latest labels."""
    measures, scope = visit.service.measures, filters.scope(visit)
    pair = [before or "", after or ""] if before or after else None
    if not (at or pair or scope.label) and len(known := measures.labels(scope)) > 1:
        named = [name for name in known if name]
        pair = (named if len(named) > 1 else known)[-2:]
    found = measures.compare(scope, at or None, pair, by or None, sort) if at or pair else None
    return filters.page(
        visit,
        "differences.html",
        asked={"at": at} if at else dict(zip(("before", "after"), pair or (), strict=False)),
        by=by,
        sort=sort,
        comparison=found,
        MEASURES=MEASURES,
        page=page,
    )


@router.get("/strategies/uncured")
def uncured(visit: ThisVisit, filters: Filters, page: PageNumber = 1) -> Response:
    rows = visit.service.measures.uncured(filters.scope(visit))
    return filters.page(visit, "uncured.html", rows=rows, minutes=QUESTION_MINUTES, page=page)


@router.get("/handlings")
def list_handlings(
    visit: ThisVisit,
    failure_class: Text = "",
    strategy: Text = "",
    fix: Text | None = None,
    project: Text = "",
    label: Text | None = None,
    day: Text = "",
    week: Text = "",
    since: Text = "",
    until: Text = "",
    recovered: bool | None = None,
    page: PageNumber = 1,
) -> Response:
    wanted = Wanted(
        failure_class=failure_class or None,
        strategy=strategy or None,
        fix=fix,
        project=project or None,
        label=label,
        day=day or None,
        week=week or None,
        since=moment("since", since) if since else None,
        until=moment("until", until) if until else None,
        recovered=recovered,
    )
    rows = visit.service.measures.handlings(wanted, _HANDLINGS, (page - 1) * _HANDLINGS)
    return visit.page("handlings.html", wanted=wanted, rows=rows, page=page, per_page=_HANDLINGS)


def _csv_link(path: str, query: dict[str, str | None]) -> str:
    """With times spelled out, since the API does not read them in the browser's zone."""
    typed = {name: text for name in ("since", "until", "at") if (text := query.get(name))}
    times = {name: moment(name, text).isoformat() for name, text in typed.items()}
    return link(f"{API}{path}.csv", **query | times)


def _without_gaps(known: Sequence[Period], unit: Grouping) -> list[Period]:
    """The latest days or weeks, quiet ones included, so that the axis is even."""
    if not known:
        return []
    step, form = (timedelta(days=1), "%F") if unit == "day" else (timedelta(weeks=1), "%G-W%V")
    named = {period.name: period for period in known}
    names = (f"{known[-1].start - back * step:{form}}" for back in reversed(range(_PERIODS)))
    return [named.get(name, Period(name, 0, 0)) for name in names]
