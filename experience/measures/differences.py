"""Did a change help? The rates of two parts of the history, and how far they differ."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

from toedac.domain.base import Model
from toedac.domain.failures import Strategy
from toedac.experience.measures.queries import SQL
from toedac.experience.measures.scope import Scope
from toedac.experience.measures.strategies import Grouping, Order, strategies
from toedac.experience.rates import ENOUGH_CASES, newcombe, wilson
from toedac.storage.database import Database

Measure = Literal["completed", "unaided", "no_failure", "recovered"]
MEASURES: dict[Measure, str] = {
    "completed": "Tasks that completed",
    "unaided": "Tasks that completed unaided",
    "no_failure": "Tasks that met no failure",
    "recovered": "Tries that recovered",
}
_NO_EXPERIMENT = {
    "time": "Before and after is no experiment: whatever else changed then is in the difference.",
    "label": "This is an experiment only if chance decided which task got which label.",
}
Key = tuple[str | None, str | None, str | None]


class SideRate(Model):
    """One side of a difference. With no cases, it has no rate."""

    cases: int
    successes: int
    rate: float | None
    interval: tuple[float, float] | None


class RateDifference(Model):
    """How a rate differs between the two sides."""

    measure: Measure
    failure_class: str | None = None
    strategy: Strategy | None = None
    part: str | None = None
    """The fix, command, project or label, if the rows are split by one."""
    before: SideRate
    after: SideRate
    difference: float | None
    """The rate after, less the rate before."""
    interval: tuple[float, float] | None
    """Newcombe's 95% interval on that."""
    too_few: bool
    """A side has fewer than 10 cases."""
    established: bool
    """There are enough cases, and the interval leaves out 0."""

    @property
    def in_points(self) -> str:
        if self.difference is None or self.interval is None:
            return "-"
        middle, low, high = (f"{100 * share:+.0f}" for share in (self.difference, *self.interval))
        return f"{middle} ({low} to {high})"

    @property
    def verdict(self) -> str:
        if self.established:
            return "better" if (self.difference or 0) > 0 else "worse"
        return "not established" + ": too few cases" * self.too_few


class RateComparison(Model):
    """The time before a moment against the time from it on, or one label against another."""

    split: Literal["time", "label"]
    before: str
    """The first side, in words."""
    after: str
    overall: list[RateDifference]
    """Of whole tasks, and of all tries."""
    rows: list[RateDifference]
    """How often each row of `strategies` recovered."""

    @property
    def title(self) -> str:
        if self.split == "time":
            return f"The time {self.before}, against the time since"
        return f"From {self.before} to {self.after}"

    @property
    def findings(self) -> list[str]:
        """What may be concluded, for people."""
        found = sum(each.established for each in (*self.overall, *self.rows))
        if not found:
            told = "No difference is established. That does not show that there is none."
        else:
            told = (
                f"Established: {found} of {len(self.overall) + len(self.rows)} differences. "
                "Where nothing has changed, chance still establishes about one in twenty."
            )
        return [told, _NO_EXPERIMENT[self.split]]


class Side(NamedTuple):
    name: str
    scope: Scope


def compare(
    database: Database,
    split: Literal["time", "label"],
    sides: tuple[Side, Side],
    by: Grouping | None,
    order: Order,
) -> RateComparison:
    first, second = (dict(_overall(database, side.scope)) for side in sides)
    old, new = (_by_row(database, side.scope, by) for side in sides)
    rows = [
        _difference("recovered", old.get(key, _side(0, 0)), new.get(key, _side(0, 0)), key)
        for key in sorted(old | new)
    ]
    if order == "best":
        rows.sort(key=lambda row: -row.interval[0] if row.interval else 2)
    return RateComparison(
        split=split,
        before=sides[0].name,
        after=sides[1].name,
        overall=[_difference(measure, first[measure], second[measure]) for measure in first],
        rows=rows,
    )


def as_table(
    comparison: RateComparison, by: Grouping | None
) -> tuple[list[str], list[list[object]]]:
    rows = [dict(_flat(row.model_dump())) for row in (*comparison.overall, *comparison.rows)]
    columns = [name for name in rows[0] if by or name != "part"]
    header = [by if by and name == "part" else name for name in columns]
    return header, [[row[name] for name in columns] for row in rows]


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{name}_")
        elif name == "interval":
            ends = (f"{prefix}interval_low", f"{prefix}interval_high")
            yield from zip(ends, value or (None, None), strict=True)
        else:
            yield prefix + name, value


def _overall(database: Database, scope: Scope) -> Iterator[tuple[Measure, SideRate]]:
    [tasks] = database.rows(SQL["outcomes_of_tasks"], asdict(scope))
    if not scope.failure_class:  # How a task ends is no matter of one class.
        yield "completed", _side(tasks["completed"], tasks["tasks"])
        yield "unaided", _side(tasks["unaided"], tasks["tasks"])
    yield "no_failure", _side(tasks["no_failure"], tasks["tasks"])
    rows = _by_row(database, scope, None).values()
    yield "recovered", _side(sum(row.successes for row in rows), sum(row.cases for row in rows))


def _by_row(database: Database, scope: Scope, by: Grouping | None) -> dict[Key, SideRate]:
    found: dict[Key, SideRate] = {}
    for row in strategies(database, scope, by):
        key: Key = (row["failure_class"], row["strategy"], by and row[by])
        found[(None, None, key[2]) if by == "command" else key] = _side(
            row["recovered"], row["tried"]
        )
    return found


def _side(successes: int, cases: int) -> SideRate:
    return SideRate(
        cases=cases,
        successes=successes,
        rate=round(successes / cases, 4) if cases else None,
        interval=wilson(successes, cases) if cases else None,
    )


def _difference(
    measure: Measure, before: SideRate, after: SideRate, key: Key = (None, None, None)
) -> RateDifference:
    difference = interval = None
    if before.cases and after.cases:
        difference = round(after.successes / after.cases - before.successes / before.cases, 4)
        interval = newcombe((before.successes, before.cases), (after.successes, after.cases))
    too_few = min(before.cases, after.cases) < ENOUGH_CASES
    return RateDifference.model_validate(
        dict(zip(("failure_class", "strategy", "part"), key, strict=True))
        | {"measure": measure, "before": before, "after": after, "too_few": too_few}
        | {"difference": difference, "interval": interval}
        | {"established": bool(interval and not too_few and not interval[0] <= 0 <= interval[1])}
    )
