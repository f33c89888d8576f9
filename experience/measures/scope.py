"""Which part of the history is measured."""

from dataclasses import asdict, dataclass
from datetime import datetime

from toedac.experience.measures.queries import SQL
from toedac.storage.database import Database


@dataclass(frozen=True)
class Scope:
    failure_class: str | None = None
    project: str | None = None
    label: str | None = None
    """Empty for the work that has none."""
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out, so that two ranges can meet."""


def labels(database: Database, scope: Scope) -> list[str]:
    """In the order of their first use. An empty one comes first, if some work has none."""
    return [row["label"] for row in database.rows(SQL["labels"], asdict(scope))]
