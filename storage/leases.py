"""Runners' heartbeats. They are not events, and they use the database's clock."""

from toedac.storage.database import Database
from toedac.storage.queries import SQL


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, runner: str, seconds: float) -> None:
        self._database.rows(SQL["renew_lease"], [runner, seconds])

    def seconds_left(self, runner: str) -> float:
        rows = self._database.rows(SQL["lease_left"], [runner])
        return max(float(rows[0]["seconds"]), 0.0) if rows else 0.0

    def drop(self, runner: str) -> None:
        self._database.rows(SQL["drop_lease"], [runner])
