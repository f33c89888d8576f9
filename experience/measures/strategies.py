"""Which recoveries work, what they cost, and how often people are asked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

from toedac.experience.measures.queries import SQL
from toedac.experience.measures.scope import Scope
from toedac.experience.rates import ENOUGH_CASES, weighted, wilson
from toedac.storage.database import Database

Grouping = Literal["fix", "command", "project", "label", "day", "week"]
"""Each splits the rows of class and strategy, but `command`, which takes their place."""
PERIODS = {"day": 1, "week": 7}
"""The groupings by time, and their days."""
Order = Literal["name", "best"]
Row = dict[str, Any]
_COSTS = {"seconds_per_try": 3, "seconds_to_recover": 3, "attempts_to_recover": 3}
_COSTS |= {"tokens_to_recover": 1, "usd_to_recover": 6}
_COLUMNS = (
    *("tried", "recovered", "target_met", "rate", "interval_low", "interval_high"),
    *("target_rate", "target_interval_low", "target_interval_high", "too_few"),
    *("weighted_rate", "weighted_interval_low", "weighted_interval_high", "effective_size"),
    *(*_COSTS, "episodes", "interruptions", "cleared", "cleared_rate"),
)
_FURTHER: dict[Grouping | None, tuple[str, ...]] = {
    "fix": ("error", "errors"),
    "command": ("error", "errors", "classes", "strategies"),
}


class Period(NamedTuple):
    """A day or an ISO week."""

    name: str
    episodes: int
    interruptions: int

    @property
    def start(self) -> date:
        return date.fromisoformat(self.name)


def strategies(
    database: Database, scope: Scope, by: Grouping | None = None, order: Order = "name"
) -> list[Row]:
    found = database.rows(SQL["strategies"], asdict(scope) | {"by": by})
    rows = [_measured(row, by) for row in found]
    if order == "best":  # By what the rate is at least, so that 1 of 1 does not beat 45 of 50.
        rows.sort(key=lambda row: (-row["interval"][0], -row["interval"][1]))
    return rows


def periods(rows: Sequence[Row], by: str) -> list[Period]:
    """Totals of rows that are split by day or by week, oldest first."""
    episodes, interruptions = Counter[str](), Counter[str]()
    for row in rows:
        episodes[row[by]] += row["episodes"]
        interruptions[row[by]] += row["interruptions"]
    return [Period(name, episodes[name], interruptions[name]) for name in sorted(episodes)]


def as_table(rows: Sequence[Row], by: Grouping | None) -> tuple[list[str], list[list[object]]]:
    columns = ["failure_class", "strategy", *([by] if by else []), *_COLUMNS, *_FURTHER.get(by, ())]
    return columns, [[flat[name] for name in columns] for flat in map(_flat, rows)]


def _flat(row: Row) -> Row:
    flat: Row = dict(row)
    flat |= {name: " ".join(row.get(name) or ()) for name in ("classes", "strategies")}
    for name in ("interval", "target_interval", "weighted_interval"):
        flat[f"{name}_low"], flat[f"{name}_high"] = flat.pop(name) or (None, None)
    return flat


def _measured(row: Row, by: Grouping | None) -> Row:
    tried, recovered, met = row["tried"], row["recovered"], row["target_met"]
    draws = zip(row["probabilities"] or (), row["successes"] or (), strict=True)
    fair = weighted(list(draws))
    return {
        "failure_class": row["failure_class"],
        "strategy": row["strategy"],
        **({by: row["part"]} if by else {}),
        "tried": tried,
        "recovered": recovered,
        "target_met": met,
        "rate": round(recovered / tried, 4),
        "interval": list(wilson(recovered, tried)),
        "target_rate": round(met / tried, 4),
        "target_interval": list(wilson(met, tried)),
        "too_few": tried < ENOUGH_CASES,
        "weighted_rate": fair.rate,
        "weighted_interval": fair.interval and list(fair.interval),
        "effective_size": fair.effective_size,
        **{
            name: None if row[name] is None else round(row[name], digits)
            for name, digits in _COSTS.items()
        },
        "episodes": row["episodes"],
        "interruptions": row["interruptions"],
        "cleared": row["cleared"],
        "cleared_rate": round(row["cleared"] / tried, 4),
        **{name: row[name] for name in _FURTHER.get(by, ())},
    }


@dataclass(frozen=True)
class Wanted(Scope):
    """Which of the handlings behind a figure."""

    strategy: str | None = None
    fix: str | None = None
    """Empty for those that ran no command."""
    day: str | None = None
    week: str | None = None
    recovered: bool | None = None


def handlings(database: Database, wanted: Wanted, limit: int, offset: int) -> list[Row]:
    """Verified and finished ones, the latest first. Each has the `total` that match."""
    return database.rows(SQL["handlings"], asdict(wanted) | {"limit": limit, "offset": offset})
