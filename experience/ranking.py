"""Weighing a way to recover by how it did on similar failures."""

import re
from collections.abc import Sequence

from toedac.domain.failures import Candidate, Failure, Precedent
from toedac.experience.search import Memory

NEUTRAL = 0.5
_PRIOR_WEIGHT = 0.5
_DECAY = 0.7
_SHARPNESS = 8
_PRECEDENTS = 3
_NAME = re.compile(r"\w[\w.-]+\w")
# For a fix that led to a different failure, from which the step then recovered.
_PARTIAL_CREDIT = 0.6


def bears_on(memory: Memory, failure: Failure) -> bool:
    """Whether a try says anything here, if its fix names a thing that only one error names.

    Removing a.lock says nothing about an error on b.lock, though both have one fingerprint.
    """
    named = set(_NAME.findall(memory.fix.command.partition(" ")[2])) if memory.fix else set()
    then = named & set(_NAME.findall(memory.headline))
    if not then <= set(_NAME.findall(failure.error)):
        return False
    return memory.helped or named & set(_NAME.findall(failure.headline)) <= then


def weigh(candidate: Candidate, memories: Sequence[Memory]) -> Candidate:
    """The candidate with its record. ``memories`` are its own past tries, the latest first."""
    credit, weight, freshness = NEUTRAL * _PRIOR_WEIGHT, _PRIOR_WEIGHT, 1.0
    for memory in memories:
        nearness = memory.similarity**_SHARPNESS
        credit += nearness * freshness * _credit(memory)
        weight += nearness * freshness
        # Only a later try on a like failure makes the earlier ones count for less.
        freshness *= _DECAY**nearness
    precedents = tuple(
        Precedent(
            task=m.task,
            version=m.version,
            similarity=m.similarity,
            outcome=m.outcome,
            report=m.id if m.source == "reported" else None,
        )
        for m in memories[:_PRECEDENTS]
    )
    return candidate.model_copy(
        update={
            "promise": round(credit / weight, 3),
            "tried": len(memories),
            "recovered": sum(memory.outcome == "recovered" for memory in memories),
            "precedents": precedents,
        }
    )


def _credit(memory: Memory) -> float:
    return 1.0 if memory.outcome == "recovered" else _PARTIAL_CREDIT * memory.helped
