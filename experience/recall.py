"""Past handlings as `recall` shows them: one match for each fix and source."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import Lookup, Outcome, Strategy
from toedac.experience.search import Memory

_EXAMPLES = 3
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
    failure_class: str
    strategy: Strategy
    fix: str
    """Empty for a retry or an approval, which run no command."""
    instead: bool
    source: str
    tried: int
    recovered: int
    examples: tuple[Example, ...]


class Recall(Model):
    matches: tuple[Match, ...]
    lookup: Lookup


def group(memories: Sequence[Memory], limit: int, min_score: float) -> tuple[Match, ...]:
    groups: dict[object, list[Memory]] = defaultdict(list)
    for memory in memories:
        groups[memory.fix.command if memory.fix else (memory.strategy,), memory.source].append(
            memory
        )
    matches = sorted(map(_match, groups.values()), key=lambda match: -match.score)
    return tuple(match for match in matches if match.score >= min_score)[:limit]


def _match(memories: list[Memory]) -> Match:
    best = max(memories, key=lambda memory: memory.similarity)
    near = [memory for memory in memories if memory.similarity >= best.similarity - _SPREAD]
    recovered = sum(memory.outcome == "recovered" for memory in near)
    helped = recovered + sum(m.helped and m.outcome == "changed" for m in near) / 2
    return Match(
        score=round(best.similarity * (0.8 + 0.2 * helped / len(near)), 3),
        similarity=best.similarity,
        failure_class=best.failure_class,
        strategy=best.strategy,
        fix=best.fix.command if best.fix else "",
        instead=best.fix is not None and best.fix.kind == "instead",
        source=best.source,
        tried=len(near),
        recovered=recovered,
        examples=tuple(map(_example, near[:_EXAMPLES])),
    )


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
