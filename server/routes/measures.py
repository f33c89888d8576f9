"""How the strategies do, whether a change helped, and what has no cure yet."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Response

from toedac.experience.measures import differences, strategies, uncured
from toedac.experience.measures.differences import RateComparison
from toedac.experience.measures.scope import Scope
from toedac.experience.measures.strategies import Grouping, Order
from toedac.experience.measures.uncured import UncuredFailure
from toedac.projections.spreadsheet import as_csv
from toedac.rows import StrategyRate
from toedac.server.auth import CallersService
from toedac.server.routes.common import routes

router = routes("experience")
By = Literal["", Grouping] | None
Sort = Literal["", Order]
Time = Annotated[str | None, Query(description="A time, or a duration ago.")]
Labelled = Annotated[str | None, Query(description="A label; empty for the work that has none.")]
_CSV: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"text/csv": {}}}},
}


def _scope(
    service: CallersService,
    failure_class: str | None = None,
    project: str | None = None,
    label: str | None = None,
    since: Time = None,
    until: Time = None,
) -> Scope:
    """An empty filter, as a form sends it, is none."""
    given = (failure_class, project, label, since, until)
    return service.measures.scope(*(each or None for each in given))


Within = Annotated[Scope, Depends(_scope)]


def _rates(
    service: CallersService, scope: Within, by: By = None, sort: Sort = "name"
) -> list[StrategyRate]:
    return service.measures.strategies(scope, by or None, sort or "name")


def _comparison(
    service: CallersService,
    scope: Within,
    at: Time = None,
    before: Labelled = None,
    after: Labelled = None,
    by: By = None,
    sort: Sort = "name",
) -> RateComparison:
    labels = [each for each in (before, after) if each is not None] if before or after else None
    return service.measures.compare(scope, at or None, labels, by or None, sort or "name")


Rates = Annotated[list[StrategyRate], Depends(_rates)]
Compared = Annotated[RateComparison, Depends(_comparison)]


@router.get("/strategies", name="strategies")
def list_strategies(rates: Rates) -> list[StrategyRate]:
    """Which recoveries work."""
    return rates


@router.get("/strategies.csv", **_CSV)
def strategies_as_csv(rates: Rates, by: By = None) -> Response:
    """The same, for a spreadsheet."""
    return _sheet("strategies", *strategies.as_table([dict(rate) for rate in rates], by or None))


@router.get("/strategies/comparison")
def compare_strategies(comparison: Compared) -> RateComparison:
    """Did a change help? Give the time `at`, or the labels `before` and `after`."""
    return comparison


@router.get("/strategies/comparison.csv", **_CSV)
def comparison_as_csv(comparison: Compared, by: By = None) -> Response:
    """The same, for a spreadsheet."""
    return _sheet("comparison", *differences.as_table(comparison, by or None))


@router.get("/strategies/uncured")
def uncured_failures(service: CallersService, scope: Within) -> list[UncuredFailure]:
    """The failures that have no cure yet, the costliest first."""
    return service.measures.uncured(scope)


@router.get("/strategies/uncured.csv", **_CSV)
def uncured_as_csv(service: CallersService, scope: Within) -> Response:
    """The same, for a spreadsheet."""
    return _sheet("uncured", *uncured.as_table(service.measures.uncured(scope)))


def _sheet(name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Response:
    headers = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(as_csv(header, rows), 200, headers, "text/csv")
