"""What tasks with a goal like this one say about how it will go."""

from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

from toedac.domain.failures import Candidate, Lookup
from toedac.domain.forecast import Forecast, LikelyFailure, SimilarTask
from toedac.domain.text import shorten
from toedac.experience.queries import SQL
from toedac.experience.search.similarity import SIMILAR
from toedac.storage.database import Database

_NAMED, _COUNTED = 5, 50
_SHARPNESS = 4
BestFix = Callable[[str, str, str], Candidate | None]
"""Takes an error, its command and its class."""


def forecast(
    database: Database, scores: Mapping[int, float], task: str, lookup: Lookup, best: BestFix
) -> Forecast:
    """``scores`` are the similarities of stored goals."""
    keys = [key for key, score in scores.items() if score >= SIMILAR]
    rows = database.rows(SQL["tasks_with_targets"], [keys, task])
    rows = sorted(rows, key=lambda row: -round(scores[row["target_key"]], 3))[:_COUNTED]
    if not rows:
        return Forecast(lookup=lookup)
    similar = tuple(
        SimilarTask(
            task=row["task"],
            goal=shorten(row["target"]),
            similarity=round(scores[row["target_key"]], 3),
            status=row["status"],
            seconds=round(row["seconds"], 3),
        )
        for row in rows[:_NAMED]
    )
    failures = database.rows(SQL["failures_of_tasks"], {"tasks": [each.task for each in similar]})
    ended = [row for row in rows if row["status"] != "paused"]
    completed = [row for row in rows if row["status"] == "completed"]
    won, all_ = (
        sum(scores[r["target_key"]] ** _SHARPNESS for r in rs) for rs in (completed, ended)
    )
    seconds, tokens, usd = (
        median(row[name] for row in completed or rows) for name in ("seconds", "tokens", "usd")
    )
    return Forecast(
        lookup=lookup,
        similar=similar,
        failures=tuple(_likely(best, **row) for row in failures),
        tasks=len(rows),
        chance=round((won + 0.5) / (all_ + 1), 3),
        seconds=round(seconds, 3),
        tokens=round(tokens),
        usd=round(usd, 6),
    )


def _likely(best: BestFix, error: str, command: str, **row: Any) -> LikelyFailure:
    if (found := best(error, command, row["failure_class"])) and found.fix:
        row.update(fix=found.fix.command, tried=found.tried, recovered=found.recovered)
    return LikelyFailure(**row)
