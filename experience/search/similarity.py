"""How alike two failures are, from 0 to 1."""

from typing import NamedTuple

# Below SIMILAR a record is not shown. From CLOSE up its fix may run unattended, if it is granted.
SIMILAR = 0.5
CLOSE = 0.8
LOOK_ALIKE = 0.75
_WEIGHTS = (3, 2, 4, 2)
# Failures of one tool resemble each other anyway; this spreads them round SIMILAR.
_CURVE = 1.5


class Likeness(NamedTuple):
    """The cosines of a query and a document. None where one side has nothing to compare."""

    lines: float | None = None
    """Of the terms in the salient lines, rare ones counting more."""
    words: float | None = None
    """Of the words in goal and error."""
    meaning: float | None = None
    """Of the embeddings of the salient lines."""
    goal: float | None = None
    """Of the embeddings of the goals."""
    other_script: bool = False
    contained: bool = False
    """Whether the document has every word of the query, as when someone searches by keyword."""


def term_cosine(
    weight: float, terms: int, shared_weight: float, shared: float, theirs: float
) -> float | None:
    """``weight`` and ``terms`` are the query's. A document stores no weights, since they change
    with every new record, so its other terms are taken to be as rare as the query's mean one."""
    if not terms:
        return None
    their_weight = shared_weight + (theirs - shared) * weight / terms
    return min(shared_weight / (weight * their_weight) ** 0.5, 1.0) if shared else 0.0


def of_failures(likeness: Likeness) -> float:
    lines, words, meaning, goal, other_script, contained = likeness
    parts = (lines and lines**0.5, words and words**0.5, meaning and meaning**_CURVE, goal)
    known = [
        (weight, part) for weight, part in zip(_WEIGHTS, parts, strict=True) if part is not None
    ]
    total = sum(weight for weight, _ in known)
    mixed = (sum(weight * part for weight, part in known) / total) ** _CURVE if known else 0.0
    # Chinese and English have no word in common, so the model alone must be sure.
    translated = 0.7 * meaning if meaning and other_script else 0.0
    return float(max(mixed, translated, _shown(mixed) if contained else 0.0))


def of_goals(likeness: Likeness) -> float:
    alike = max(likeness.words or 0.0, likeness.goal or 0.0)
    return max(alike, _shown(alike) if likeness.contained else 0.0)


def with_equal_fingerprint(similarity: float) -> float:
    """Never too low to be shown, and yet paths, numbers and goals still set the order."""
    return max(0.1 + 0.9 * similarity, _shown(similarity))


def _shown(similarity: float) -> float:
    return SIMILAR + 0.02 * similarity
