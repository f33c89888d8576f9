"""The latest lines of the agents that are at work. They are not events, and go with the turn."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from toedac.storage.database import Database
from toedac.storage.queries import SQL


class LiveKey(NamedTuple):
    turn: str
    """The mark of the turn's process."""
    task: str
    action: str
    """With the actions that lead down to its task, as in deploy/build."""
    runner: str
    """The lines are shown for as long as this runner has a lease."""


class LiveLines:
    def __init__(self, database: Database) -> None:
        self._database = database
        # However slow it is and however many agents talk, they take one of the pool's connections.
        self._one_at_a_time = threading.Lock()

    def put(self, key: LiveKey, total: int, lines: Sequence[str]) -> None:
        """``lines`` are the last of ``total`` so far."""
        with self._one_at_a_time:
            self._database.rows(SQL["put_live"], [*key, total, list(lines)])

    def drop(self, turn: str) -> None:
        """With whatever dead runners have left."""
        with self._one_at_a_time:
            self._database.rows(SQL["drop_live"], [turn])
