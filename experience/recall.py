"""Past handlings as `recall` shows them: a match for each fix, and another for its hints."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import Lookup, Outcome, Strategy
from toedac.experience.fixes.ranking import Ranked, Tier
from toedac.experience.fixes.record import counted, recoveries
from toedac.experience.search.memories import Memory
from toedac.experience.search.terms import term, words

_EXAMPLES, _WORDS = 3, 4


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
    trusted: bool
    tried: int
    recovered: int
    examples: tuple[Example, ...]
    """The nearest, then the latest."""


class Recall(Model):
    matches: tuple[Match, ...]
    """The best first, in the order in which the engine would take them."""
    lookup: Lookup
    withheld: int = 0
    """How many fixes are left out because they name a thing from another error."""
    retry_at: AwareDatetime | None = None
    """When the error says that its rate limit resets. The engine would wait until then."""


def matches(
    ranked: Sequence[Ranked], limit: int, weights: Mapping[int, float]
) -> tuple[Match, ...]:
    """``weights`` are those of the query's terms. No score is above the one before it."""
    shown = [each for each in ranked if each.tries][:limit]
    scores = accumulate((round(each.score, 3) for each in shown), min)
    return tuple(_match(each, score, weights) for each, score in zip(shown, scores, strict=True))


def _match(ranked: Ranked, score: float, weights: Mapping[int, float]) -> Match:
    near = counted(ranked.tries)
    best = max(near, key=lambda memory: memory.similarity)
    examples = [best, *(memory for memory in near[:_EXAMPLES] if memory is not best)]
    elsewhere = "; but the fix names a thing from another error" * (ranked.tier == Tier.ELSEWHERE)
    return Match(
        score=score,
        similarity=best.similarity,
        why=_why(best, weights) + elsewhere,
        failure_class=best.failure_class,
        strategy=best.strategy,
        fix=best.fix.command if best.fix else "",
        instead=best.fix is not None and best.fix.kind == "instead",
        source=best.source,
        trusted=best.trusted,
        tried=len(near),
        recovered=recoveries(near),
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
    fields = {name: getattr(memory, name) for name in Example.model_fields.keys() - {"error"}}
    return Example(error=memory.headline, **fields)
