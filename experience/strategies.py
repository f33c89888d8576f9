"""Which recoveries work, what they cost, and how often people are asked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from toedac.experience.queries import SQL
from toedac.experience.rates import ENOUGH_CASES, weighted, wilson
from toedac.storage.database import Database

Grouping = Literal["fix", "project", "week"]
Row = dict[str, Any]
_COSTS = {"seconds_per_try": 3, "seconds_to_recover": 3, "attempts_to_recover": 3}
_COSTS |= {"tokens_to_recover": 1, "usd_to_recover": 6}
_COLUMNS = (
    *("tried", "recovered", "target_met", "rate", "interval_low", "interval_high"),
    *("target_rate", "target_interval_low", "target_interval_high", "too_few"),
    *("weighted_rate", "weighted_interval_low", "weighted_interval_high", "effective_size"),
    *(*_COSTS, "episodes", "interruptions", "cleared", "cleared_rate"),
)


class Week(NamedTuple):
    name: str
    episodes: int
    interruptions: int


def strategies(
    database: Database,
    by: Grouping | None = None,
    failure_class: str | None = None,
    project: str | None = None,
    since: datetime | None = None,
) -> list[Row]:
    wanted = {"by": by, "class": failure_class, "project": project, "since": since}
    return [_measured(row, by) for row in database.rows(SQL["strategies"], wanted)]


def weeks(rows: Sequence[Row]) -> list[Week]:
    """Totals of rows that are split by week, oldest first."""
    episodes, interruptions = Counter[str](), Counter[str]()
    for row in rows:
        episodes[row["week"]] += row["episodes"]
        interruptions[row["week"]] += row["interruptions"]
    return [Week(name, episodes[name], interruptions[name]) for name in sorted(episodes)]


def as_table(rows: Sequence[Row], by: Grouping | None) -> tuple[list[str], list[list[object]]]:
    columns = ["failure_class", "strategy", *([by] if by else []), *_COLUMNS]
    columns += ["error", "errors"] * (by == "fix")
    return columns, [[flat[name] for name in columns] for flat in map(_flat, rows)]


def _flat(row: Row) -> Row:
    flat = dict(row)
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
        "interruptions": tried if row["strategy"] == "human-interrupt" else 0,
        "cleared": row["cleared"],
        "cleared_rate": round(row["cleared"] / tried, 4),
        **({"error": row["error"], "errors": row["errors"]} if by == "fix" else {}),
    }


@dataclass(frozen=True)
class Wanted:
    """Which of the handlings behind a figure."""

    failure_class: str | None = None
    strategy: str | None = None
    fix: str | None = None
    """Empty for those that ran no command."""
    project: str | None = None
    week: str | None = None
    since: datetime | None = None
    recovered: bool | None = None


def handlings(database: Database, wanted: Wanted, limit: int, offset: int) -> list[Row]:
    """Verified and finished ones, the latest first. Each has the `total` that match."""
    return database.rows(SQL["handlings"], asdict(wanted) | {"limit": limit, "offset": offset})
