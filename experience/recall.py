"""Past handlings as `recall` shows them: one match for each fix and source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import Lookup, Outcome, Strategy
from toedac.experience.search.memories import Memory
from toedac.experience.search.terms import term, words

_EXAMPLES, _WORDS = 3, 4
# A fix's record is counted on the failures that are about as near as its nearest.
_SPREAD = 0.15


class Example(Model):
    """One handling, and the point in history at which it was chosen."""

    id: str
    task: str
    version: int
    at: AwareDatetime
    project: str
    target: str
    error: str
    outcome: Outcome
    similarity: float


class Match(Model):
    """A fix, with how it did on failures like the one asked about."""

    score: float
    similarity: float
    why: str
    """What the nearest of those failures has in common with it."""
    failure_class: str
    strategy: Strategy
    fix: str
    """Empty for a retry or an approval, which run no command."""
    instead: bool
    source: str
    tried: int
    recovered: int
    examples: tuple[Example, ...]
    """The nearest, then the latest."""


class Recall(Model):
    matches: tuple[Match, ...]
    lookup: Lookup


class _Group(NamedTuple):
    score: float
    best: Memory
    near: list[Memory]


def group(
    memories: Sequence[Memory],
    limit: int,
    min_score: float,
    weights: Mapping[int, float] | None = None,
) -> tuple[Match, ...]:
    """``weights`` are those of the query's terms."""
    by_fix: dict[object, list[Memory]] = defaultdict(list)
    for m in memories:
        by_fix[m.fix.command if m.fix else (m.strategy,), m.source].append(m)
    groups = [each for each in map(_group, by_fix.values()) if each.score >= min_score]
    groups.sort(key=lambda each: (-each.score, not each.best.trusted, -len(each.near)))
    return tuple(_match(each, weights or {}) for each in groups[:limit])


def _group(memories: list[Memory]) -> _Group:
    best = max(memories, key=lambda memory: memory.similarity)
    near = [m for m in memories if m.same_fingerprint or m.similarity >= best.similarity - _SPREAD]
    helped = sum([1 if m.outcome == "recovered" else m.helped / 2 for m in near])
    return _Group(round(best.similarity * (0.8 + 0.2 * helped / len(near)), 3), best, near)


def _match(found: _Group, weights: Mapping[int, float]) -> Match:
    score, best, near = found
    examples = [best, *(memory for memory in near[:_EXAMPLES] if memory is not best)]
    return Match(
        score=score,
        similarity=best.similarity,
        why=_why(best, weights),
        failure_class=best.failure_class,
        strategy=best.strategy,
        fix=best.fix.command if best.fix else "",
        instead=best.fix is not None and best.fix.kind == "instead",
        source=best.source,
        tried=len(near),
        recovered=sum(memory.outcome == "recovered" for memory in near),
        examples=tuple(map(_example, examples[:_EXAMPLES])),
    )


def _why(memory: Memory, weights: Mapping[int, float]) -> str:
    lines, all_words, meaning, goal, *_ = memory.likeness
    shared = [word for word in words(memory.headline) if term(word) in weights]
    rarest = ", ".join(sorted(shared, key=lambda word: -weights[term(word)])[:_WORDS])
    figures = {"error lines": lines, "all words": all_words, "meaning": meaning, "goal": goal}
    alike = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
    reasons = (
        "the same fingerprint" * memory.same_fingerprint,
        rarest and f"shares {rarest}",
        alike and f"alike in {alike}",
        "but its class or the names in it differ" * memory.look_alike,
    )
    return "; ".join(filter(None, reasons)) or "the same class"


def _example(memory: Memory) -> Example:
    return Example(
        id=memory.id,
        task=memory.task,
        version=memory.version,
        at=memory.at,
        project=memory.project,
        target=memory.target,
        error=memory.headline,
        outcome=memory.outcome,
        similarity=memory.similarity,
    )
