"""Keeping a prune away from blobs that are relied on before any event cites them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from toedac.storage.database import Cursor, Database
from toedac.storage.space.queries import SQL


class BlobClaim(NamedTuple):
    id: int
    task: str
    checkpoint: str | None
    """If None, it is to all that the task has."""
    lapsed: bool


class Claims:
    def __init__(self, database: Database) -> None:
        self._database = database

    def batches(self) -> int:
        """How many batches prunes have erased. While that stays, so does what was found present."""
        return int(self._database.rows(SQL["batches"])[0]["batches"])

    def checkpoint(self, task: str, key: str, root: bytes) -> int:
        """Stores its root. No later batch takes what that reaches. Returns ``batches``."""
        return int(self._database.rows(SQL["claim_checkpoint"], [task, key, root])[0]["batches"])

    @contextmanager
    def task(self, task: str) -> Iterator[None]:
        [row] = self._database.rows(SQL["claim_task"], [task])
        try:
            yield
        finally:
            self.drop([row["id"]])

    def after(self, last: int) -> list[BlobClaim]:
        return [BlobClaim(**row) for row in self._database.rows(SQL["claims"], [last])]

    def drop(self, ids: list[int]) -> None:
        self._database.rows(SQL["drop_claims"], [ids])


def hold_off_prunes(cursor: Cursor) -> None:
    """Until its transaction ends."""
    cursor.execute(SQL["hold_off_prunes"])
