"""Runners' heartbeats. They are not events. Other machines go by the database's clock."""

import time

from toedac.storage.database import Database
from toedac.storage.queries import SQL


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, runner: str, seconds: float) -> None:
        self._database.rows(SQL["renew_lease"], [runner, seconds, time.monotonic() + seconds])

    def seconds_left(self, runner: str, here: bool = False) -> float:
        """A runner ``here`` has slept whenever this process has, and could not renew meanwhile."""
        rows = self._database.rows(SQL["lease_left"], [runner])
        if here and rows and (end := rows[0]["expires_awake"]) is not None:
            return max(float(end) - time.monotonic(), 0.0)
        return max(float(rows[0]["seconds"]), 0.0) if rows else 0.0

    def drop(self, runner: str) -> None:
        self._database.rows(SQL["drop_lease"], [runner])
