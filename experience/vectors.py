"""Keeping a vector for every text. This has a position of its own, so it can lag and catch up."""

from collections.abc import Callable
from time import monotonic

from toedac.experience.embedder import Embedder, NoModel
from toedac.experience.projection import Kind, text_key
from toedac.experience.queries import SQL
from toedac.storage.database import Database
from toedac.storage.follower import Positions

_RETRY_SECONDS = 60


class Vectors:
    def __init__(self, database: Database, embedder: Embedder, notice: Callable[[str], None]):
        self._database, self._notice = database, notice
        self._positions = Positions(database)
        self._retry_at = 0.0
        self.embedder = embedder
        self.problem: str | None = None
        self.in_use = False

    def of(self, kind: Kind, text: str) -> str | None:
        """The text's vector in pgvector's notation, with all stored texts embedded too.

        None if there is no model, in which case only words can be compared.
        """
        if self.problem and monotonic() < self._retry_at:
            return None
        try:
            self.catch_up()
            known = [self.embedder.identity, text_key(kind, text)]
            rows = self._database.rows(SQL["vector"], known)
            vector = rows[0]["embedding"] if rows else notation(self.embedder.embed([text])[0])
        except NoModel as error:
            if self.problem is None:
                self._notice(f"searching experience by words only: {error}")
            self.problem, self._retry_at = str(error), monotonic() + _RETRY_SECONDS
            return None
        self.problem, self.in_use = None, True
        return str(vector)

    def catch_up(self) -> None:
        model = self.embedder.identity
        name = f"vectors:{model}"
        while rows := self._database.rows(SQL["texts_after"], [model, self._positions.of(name)]):
            new = [row for row in rows if not row["embedded"]]
            vectors = self.embedder.embed([row["text"] for row in new]) if new else []
            made = [(model, r["key"], notation(v)) for r, v in zip(new, vectors, strict=True)]
            with self._database.transaction() as cursor:
                if self._positions.claim(cursor, name) < rows[-1]["position"]:
                    cursor.executemany(SQL["add_vector"], made)
                    self._positions.move(cursor, name, rows[-1]["position"])


def notation(values: list[float]) -> str:
    from pgvector import Vector

    return str(Vector(values).to_text())
