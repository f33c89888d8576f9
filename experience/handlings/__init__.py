"""The handlings behind a figure of `strategies`."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from toedac.storage.database import Database
from toedac.storage.queries import load_queries

_SQL = load_queries("toedac.experience.handlings")


@dataclass(frozen=True)
class Wanted:
    failure_class: str | None = None
    strategy: str | None = None
    fix: str | None = None
    """Empty for those that ran no command."""
    project: str | None = None
    week: str | None = None
    since: datetime | None = None
    recovered: bool | None = None


def handlings(database: Database, wanted: Wanted, limit: int, offset: int) -> list[dict[str, Any]]:
    """Verified and finished ones, the latest first. Each has the `total` that match."""
    return database.rows(_SQL["handlings"], asdict(wanted) | {"limit": limit, "offset": offset})
