"""The stored documents nearest to a query, by rare words and by vectors."""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

from pgvector import Vector

from toedac.experience.search.queries import spelt
from toedac.experience.search.similarity import Likeness, term_cosine
from toedac.experience.search.terms import Kind, SearchDocument, sparse
from toedac.experience.search.vectors import Vectors
from toedac.storage.database import Database
from toedac.storage.packed import Packed


class Neighbours(NamedTuple):
    likeness: dict[int, Likeness]
    """By the document's id."""
    weights: dict[int, float]
    """How much each of the query's terms counts."""
    embedded: bool


def neighbours(
    database: Database,
    vectors: Vectors | None,
    query: SearchDocument,
    depth: int,
    also: Sequence[int] = (),
    failure: tuple[str, str, str | None] = ("", "", None),
) -> Neighbours:
    """About ``depth`` by words, as many by vector, and those in ``also``, compared in full.

    ``failure`` is a target, an error and a fingerprint, whose own cases are added.
    """
    embeddings = vectors.of([t for t in (query.target, query.error) if t]) if vectors else {}
    terms = {"terms": _array(query.terms), "lines": _array(query.lines), "every": query.every}
    [known] = database.rows(spelt("by_terms", depth=depth), terms)
    counts = dict(zip(known["terms"] or (), known["counts"] or (), strict=True))
    total = counts.get(query.every, 0) + 1
    weights = {term: (1 + log(total / (counts.get(term, 0) + 1))) ** 1.5 for term in query.terms}

    kind: Kind = "error" if query.error else "target"
    nearest = b""
    if vectors and embeddings:
        width = Vector.from_binary(embeddings[kind]).dimensions()
        nearest = spelt("nearest", model=vectors.model, kind=kind, dimensions=width, depth=depth)
    compare = spelt("compare", nearest=nearest.decode())
    wanted: dict[str, object] = {
        **dict(zip(("target_text", "error_text", "fingerprint"), failure, strict=True)),
        "ids": _array([*known["documents"], *also]),
        "model": vectors and vectors.model,
        "error": embeddings.get("error"),
        "target": embeddings.get("target"),
    }
    for name, part in (("lines", query.lines), ("words", query.words)):
        wanted[name] = Packed(sparse(dict.fromkeys(part, 1)).to_binary())
        wanted[f"weighted_{name}"] = Packed(sparse({t: weights[t] for t in part}).to_binary())
    rows = database.rows(compare, wanted)
    if vectors and (lacking := _unembedded(rows, embeddings)):
        vectors.fill_in(lacking)
        rows = database.rows(compare, wanted)

    lines, words = (
        (sum(weights[t] for t in part), len(part)) for part in (query.lines, query.words)
    )
    likeness = {
        row["id"]: Likeness(
            term_cosine(*lines, row["lines_weight"], row["lines_shared"], row["lines"]),
            term_cosine(*words, row["words_weight"], row["words_shared"], row["words"]),
            row["error"],
            row["target"],
            row["latin"] != query.latin,
            0 < len(query.words) == row["words_shared"]
            or 0 < len(query.lines) == row["lines_shared"],
        )
        for row in rows
    }
    return Neighbours(likeness, weights, bool(embeddings))


def _unembedded(rows: list[dict[str, Any]], embeddings: dict[Kind, Packed]) -> list[int]:
    """Scores with and without a vector could not be compared, so the best by words get theirs."""
    lacking = [
        (row["lines_weight"] + row["words_weight"], row[f"{kind}_key"])
        for kind in embeddings
        for row in rows
        if row[kind] is None and row[f"{kind}_key"]
    ]
    return [key for _, key in sorted(lacking, reverse=True)[:100]]


def _array(numbers: Sequence[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"
