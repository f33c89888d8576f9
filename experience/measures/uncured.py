"""The failures that cost the most, and for which nothing is known to work."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import ASKING
from toedac.experience.measures.queries import SQL
from toedac.experience.measures.scope import Scope
from toedac.storage.database import Database

QUESTION_MINUTES = 5
"""What a question counts as, in the order of the list."""
_LATEST_TRIES = 3
"""A fix is a cure for as long as it has helped in so many of its latest tries."""


class UncuredFailure(Model):
    """Failures with one fingerprint, and what they have cost."""

    failure_class: str
    error: str
    """Its cause line."""
    seconds: float
    """The running time of the tries that failed so, and of their handlings."""
    questions: int
    """How often it was asked about, whether or not anyone answered."""
    episodes: int
    tasks: int
    waiting: int
    """Tasks that wait for an answer about it."""
    last_seen: AwareDatetime
    task: str
    """One to look at: the latest that waits, or else the latest."""
    version: int
    """The event of its failure."""
    project: str
    command: str
    """What failed there."""
    fingerprint: str


def uncured(database: Database, scope: Scope) -> list[UncuredFailure]:
    rules = {"asking": list(ASKING), "latest_tries": _LATEST_TRIES}
    wanted = asdict(scope) | rules | {"question_seconds": 60 * QUESTION_MINUTES}
    return [UncuredFailure(**row) for row in database.rows(SQL["uncured"], wanted)]


def as_table(failures: Sequence[UncuredFailure]) -> tuple[list[str], list[list[object]]]:
    rows = [list(failure.model_dump(mode="json").values()) for failure in failures]
    return list(UncuredFailure.model_fields), rows
