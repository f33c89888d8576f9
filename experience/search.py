"""Finding past handlings of failures like a given one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from toedac.domain.failures import Lookup, Outcome, Remedy, Strategy
from toedac.experience.classify import UNKNOWN
from toedac.experience.fingerprint import particulars
from toedac.experience.projection import Kind, search_text
from toedac.experience.queries import SQL
from toedac.experience.vectors import Vectors
from toedac.experience.words import overlap, words
from toedac.storage.database import Database

# Below SIMILAR a record is not shown. From CLOSE up its fix may run unattended, if it is granted.
SIMILAR = 0.5
CLOSE = 0.8
_LOOK_ALIKE = 0.75
_NEIGHBOURS = 100


@dataclass(frozen=True)
class Query:
    target: str = ""
    error: str = ""
    fingerprint: str | None = None
    failure_class: str | None = None
    """Counts for a record, but cannot hide one: either side may be misclassified."""
    only_class: str | None = None


@dataclass(frozen=True)
class Memory:
    """A finished handling, and how like the query its failure was."""

    similarity: float
    task: str
    version: int
    at: datetime
    project: str
    source: str
    target: str
    command: str
    headline: str
    failure_class: str
    strategy: Strategy
    fix: Remedy | None
    outcome: Outcome
    helped: bool
    target_met: bool
    id: str
    trusted: bool
    """Verified by the engine, or vouched for by the owner. Any other record is only a hint."""


@dataclass(frozen=True)
class _Text:
    kind: Kind
    words: list[str]
    vector: str | None


class Search:
    def __init__(self, database: Database, vectors: Vectors) -> None:
        self._database, self._vectors = database, vectors

    def memories(self, query: Query, use_model: bool = True) -> tuple[list[Memory], Lookup]:
        """Candidates of any similarity, the most recent first."""
        error = self._prepare("error", query.error, use_model)
        target = self._prepare("target", query.target, use_model)
        by_error = bool(query.error or query.fingerprint)
        errors = self._nearest(error, query.only_class) if error else {}
        targets = self._nearest(target, query.only_class) if target and not by_error else {}
        wanted = {
            "all": not by_error and not target,
            "class": query.only_class,
            "fingerprint": query.fingerprint,
            "errors": list(errors),
            "targets": list(targets),
        }
        rows = self._database.rows(SQL["handlings"], wanted)
        errors |= self._compare(error, {row["error_key"] for row in rows} - set(errors))
        targets |= self._compare(target, {row["target_key"] for row in rows} - set(targets))

        names = particulars(query.error)

        def similarity(row: dict[str, Any]) -> float:
            goal = targets.get(row["target_key"], 0.0) if target else 1.0
            if not by_error:
                return goal
            like = errors.get(row["error_key"], 0.0) if error else 1.0
            if row["fingerprint"] == query.fingerprint:
                # Paths and numbers are masked in a fingerprint, but may still tell two apart.
                like = 0.9 + 0.1 * like
            elif row["failure_class"] != query.failure_class:
                like *= 0.9
            named = UNKNOWN not in (row["failure_class"], query.failure_class)
            if (named and row["failure_class"] != query.failure_class) or _clash(
                names, row["particulars"]
            ):
                like = min(like, _LOOK_ALIKE)
            return like * (0.9 + 0.1 * goal)

        embedded = any(text and text.vector for text in (error, target))
        return [_memory(row, similarity(row)) for row in rows], "vectors" if embedded else "words"

    def similar_goals(self, goal: str, use_model: bool) -> tuple[dict[str, float], Lookup]:
        """The similarity of stored goals, by their key."""
        text = self._prepare("target", goal, use_model)
        found = self._nearest(text, unhandled=True) if text else {}
        return found, "vectors" if text and text.vector else "words"

    def _prepare(self, kind: Kind, whole: str, use_model: bool) -> _Text | None:
        text = search_text(kind, whole)
        if not text:
            return None
        return _Text(kind, words(text), self._vectors.of(kind, text) if use_model else None)

    def _nearest(
        self, text: _Text, only_class: str | None = None, unhandled: bool = False
    ) -> dict[str, float]:
        wanted = {"kind": text.kind, "words": text.words, "limit": _NEIGHBOURS}
        return self._score(
            text, "nearest_texts", wanted | {"class": only_class, "unhandled": unhandled}
        )

    def _compare(self, text: _Text | None, keys: set[str | None]) -> dict[str, float]:
        known = [key for key in keys if key]
        return self._score(text, "these_texts", {"keys": known}) if text and known else {}

    def _score(self, text: _Text, query: str, wanted: dict[str, Any]) -> dict[str, float]:
        wanted |= {"vector": text.vector, "model": self._vectors.embedder.identity}
        rows = self._database.rows(SQL[query], wanted)
        return {r["key"]: _blend(text, overlap(text.words, r["words"]), r["cosine"]) for r in rows}


def _clash(first: list[str], second: list[str]) -> bool:
    """Whether each error names something that the other does not, such as two missing modules."""
    return bool(set(first) - set(second)) and bool(set(second) - set(first))


def _blend(text: _Text, shared: float, cosine: float | None) -> float:
    if cosine is None:
        return shared
    cosine = min(max(cosine, 0.0), 1.0)
    if text.kind == "target":  # Goals are prose, in any language.
        return max(cosine, shared)
    # Any two errors mean much the same to the model, so without shared words it must be sure.
    return max((cosine + shared) / 2, cosine**2 * CLOSE)


def _memory(row: dict[str, Any], similarity: float) -> Memory:
    fix = Remedy(kind=row["fix_kind"], command=row["fix"]) if row["fix"] else None
    copied = {name: row[name] for name in Memory.__annotations__ if name in row}
    copied.update(fix=fix, similarity=round(similarity, 3))
    return Memory(**copied)
