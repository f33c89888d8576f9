"""The workers that are taking tasks just now."""

from collections.abc import Sequence

from toedac.storage.database import Database
from toedac.workers.queries import SQL


class Roster:
    def __init__(self, database: Database) -> None:
        self._database = database

    def sign_on(self, worker: str, queues: Sequence[str], seconds: float) -> None:
        self._database.rows(SQL["sign_on"], [worker, list(queues), seconds])

    def sign_off(self, worker: str) -> None:
        self._database.rows(SQL["sign_off"], [worker])

    def serving(self, queue: str) -> list[str]:
        return [row["name"] for row in self._database.rows(SQL["serving"], [queue])]
