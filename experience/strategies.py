"""Which recoveries work, and how sure that is."""

from datetime import datetime
from statistics import NormalDist
from typing import Any, Literal

from toedac.experience.queries import SQL
from toedac.storage.database import Database

Grouping = Literal["fix", "project", "week"]
_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, tries: int) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    rate, z2 = successes / tries, _Z * _Z
    centre = (rate + z2 / (2 * tries)) / (1 + z2 / tries)
    half = _Z * (rate * (1 - rate) / tries + z2 / (4 * tries**2)) ** 0.5 / (1 + z2 / tries)
    return round(max(centre - half, 0.0), 4), round(min(centre + half, 1.0), 4)


def strategies(
    database: Database,
    by: Grouping | None = None,
    failure_class: str | None = None,
    project: str | None = None,
    since: datetime | None = None,
) -> list[dict[str, Any]]:
    wanted = {"by": by, "class": failure_class, "project": project, "since": since}
    rows = database.rows(SQL["strategies"], wanted)
    for row in rows:
        part = row.pop("part")
        row.update({by: part} if by else {})
        row["rate"] = round(row["recovered"] / row["tried"], 4)
        row["interval"] = list(wilson(row["recovered"], row["tried"]))
        # Weighting needs choices that were drawn at random, and the policy draws none.
        row["weighted_rate"] = None
    return rows
