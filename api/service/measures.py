"""Which recoveries work, whether a change helped, and what has no cure yet."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from toedac.domain.errors import BadInput, require_one_of, suggest
from toedac.domain.text import clean, shorten
from toedac.experience.measures.differences import RateComparison, Side, compare
from toedac.experience.measures.scope import Scope, labels
from toedac.experience.measures.strategies import (
    PERIODS,
    Grouping,
    Order,
    Row,
    Wanted,
    handlings,
    strategies,
)
from toedac.experience.measures.uncured import UncuredFailure, uncured
from toedac.projections.points import moment
from toedac.rows import StrategyRate
from toedac.service.base import Part

Time = str | datetime | None


class MeasureService(Part):
    def scope(
        self,
        failure_class: str | None = None,
        project: str | None = None,
        label: str | None = None,
        since: Time = None,
        until: Time = None,
        *,
        dashes: str = "",
    ) -> Scope:
        """``dashes`` go before the names of options in errors."""
        start = None if since is None else moment(f"{dashes}since", str(since))
        end = None if until is None else moment(f"{dashes}until", str(until))
        if start and end and start >= end:
            raise BadInput(
                f"the range is empty: {dashes}since ({_told(start)}) must be earlier than "
                f"{dashes}until ({_told(end)})"
            )
        return Scope(
            self._app.experience.require_class(failure_class) if failure_class else None,
            project and clean(project),
            label and self._known_label(label),
            start,
            end,
        )

    def labels(self, scope: Scope) -> list[str]:
        return labels(self._app.experience.tables(), scope)

    def strategies(
        self, scope: Scope, by: Grouping | None = None, sort: Order = "name"
    ) -> list[StrategyRate]:
        _require_view(by, sort)
        return [
            StrategyRate(**row)
            for row in strategies(self._app.experience.tables(), scope, by, sort)
        ]

    def compare(
        self,
        scope: Scope,
        at: Time = None,
        labels: Sequence[str] | None = None,
        by: Grouping | None = None,
        sort: Order = "name",
        option: str = "at",
    ) -> RateComparison:
        """Before a time against after it, or the first label against the second."""
        _require_view(by, sort)
        if (at is None) == (labels is None):
            raise BadInput("give either a time or two labels to compare")
        if by in PERIODS:
            raise BadInput(f"a comparison cannot be split by {by}")
        if labels is None:
            return compare(
                self._app.experience.tables(), "time", _round(scope, option, str(at)), by, sort
            )
        if isinstance(labels, str) or len(labels) != 2 or labels[0].strip() == labels[1].strip():
            raise BadInput("give two different labels to compare")
        if by == "label" or scope.label is not None:
            raise BadInput("a comparison of two labels cannot be split or narrowed by label too")
        first, second = (
            Side(name or "no label", replace(scope, label=name))
            for name in (label and self._known_label(label) for label in labels)
        )
        return compare(self._app.experience.tables(), "label", (first, second), by, sort)

    def uncured(self, scope: Scope) -> list[UncuredFailure]:
        return uncured(self._app.experience.tables(), scope)

    def handlings(self, wanted: Wanted, limit: int, offset: int) -> list[Row]:
        return handlings(self._app.experience.tables(), wanted, limit, offset)

    def _known_label(self, label: str) -> str:
        name, known = clean(label).strip(), list(filter(None, self.labels(Scope())))
        if name not in known:
            raise BadInput(f'no task has the label "{shorten(name, 80)}"{suggest(name, known)}')
        return name


def _require_view(by: Grouping | None, sort: Order) -> None:
    require_one_of(Grouping, by, "grouping")
    require_one_of(Order, sort, "way to sort")


def _round(scope: Scope, option: str, text: str) -> tuple[Side, Side]:
    at, now = moment(option, text), datetime.now(UTC)
    if scope.since and at <= scope.since:
        raise BadInput(
            f"nothing is before {option} ({_told(at)}): the range begins at {_told(scope.since)}"
        )
    if at >= (end := min(scope.until or now, now)):
        why = "that is in the future" if end == now else f"the range ends at {_told(end)}"
        raise BadInput(f"nothing is after {option} ({_told(at)}): {why}")
    return (
        Side(f"before {_told(at)}", replace(scope, until=at)),
        Side(f"from {_told(at)}", replace(scope, since=at)),
    )


def _told(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC"
