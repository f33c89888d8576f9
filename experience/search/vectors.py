"""Keeping a vector for every text. This has a position of its own, so it can lag and catch up."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from time import monotonic

from pgvector import Vector

from toedac.experience.embedder import Embedder, NoModel
from toedac.experience.search.queries import SQL
from toedac.experience.search.terms import Kind, Text
from toedac.storage.database import Database
from toedac.storage.files.runtime import short_hash
from toedac.storage.follower import Positions
from toedac.storage.packed import Packed

# A search embeds this many texts before it answers. More are left to `experience index`.
MOST_BEHIND = 1500
_PAGE = 64
_RETRY_SECONDS = 60


class Vectors:
    def __init__(self, database: Database, embedder: Embedder, notice: Callable[[str], None]):
        self._database, self._notice = database, notice
        self._positions = Positions(database)
        self._retry_at, self._told_of_backlog = 0.0, False
        self.embedder = embedder
        self.problem: str | None = None
        self.in_use = False

    @cached_property
    def model(self) -> str:
        return short_hash(self.embedder.identity)

    def of(self, texts: Sequence[Text]) -> dict[Kind, Packed]:
        """The vectors of one or two texts, with the stored texts embedded too.

        Nothing if there is no model, in which case only words can be compared.
        """
        if not texts or (self.problem and monotonic() < self._retry_at):
            return {}
        wanted = {"model": self.model, "name": self._name}
        wanted |= {"first": str(texts[0].key), "last": str(texts[-1].key)}
        [row] = self._database.rows(SQL["vectors"], wanted)
        cached = dict(zip(row["keys"] or (), row["embeddings"] or (), strict=True))
        try:
            if new := [text for text in texts if text.key not in cached]:
                made = self.embedder.embed([text.text for text in new])
                cached |= {
                    text.key: Vector(v).to_binary() for text, v in zip(new, made, strict=True)
                }
            if row["behind"]:
                self._catch_up_if_quick()
        except NoModel as error:
            self._do_without(error)
            return {}
        self.problem, self.in_use = None, True
        return {text.kind: Packed(cached[text.key]) for text in texts}

    def fill_in(self, keys: Sequence[int]) -> None:
        """Embed these stored texts out of turn."""
        try:
            self._add([Text(**row) for row in self._database.rows(SQL["texts"], [keys])])
        except NoModel as error:
            self._do_without(error)

    def backlog(self, most: int | None = None) -> int:
        wanted = {"model": self.model, "after": self._positions.of(self._name), "limit": most}
        return int(self._database.rows(SQL["backlog"], wanted)[0]["texts"])

    def catch_up(self) -> Iterator[int]:
        """Embed every stored text, and yield how many were done at each step."""
        [row] = self._database.rows(SQL["last_text"])
        page = {"model": self.model, "after": self._positions.of(self._name), "limit": _PAGE}
        while rows := self._database.rows(SQL["unembedded"], page):
            self._add([Text(r["key"], r["kind"], r["text"]) for r in rows])
            page["after"] = rows[-1]["position"] - 1  # Texts share positions.
            yield len(rows)
        with self._database.transaction() as cursor:
            if self._positions.claim(cursor, self._name) < row["position"]:
                cursor.execute(SQL["index_vectors"], [self.model])
                self._positions.move(cursor, self._name, row["position"])

    @property
    def _name(self) -> str:
        return f"vectors:{self.model}"

    def _catch_up_if_quick(self) -> None:
        if self.backlog(MOST_BEHIND + 1) <= MOST_BEHIND:
            sum(self.catch_up())
        elif not self._told_of_backlog:
            self._told_of_backlog = True
            self._notice(
                f"{self.backlog():,} texts have no vector from this model yet, so they are found "
                "by their words only; `toedac experience index` embeds them"
            )

    def _add(self, texts: Sequence[Text]) -> None:
        vectors = [Vector(v).to_text() for v in self.embedder.embed([text.text for text in texts])]
        rows = [[text.key for text in texts], [text.kind for text in texts], vectors]
        self._database.rows(SQL["add_vectors"], [self.model, *rows])

    def _do_without(self, error: NoModel) -> None:
        if self.problem is None:
            self._notice(f"searching experience by words only: {error}")
        self.problem, self._retry_at = str(error), monotonic() + _RETRY_SECONDS
