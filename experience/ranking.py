"""Weighing a way to recover by how it did on similar failures."""

from collections.abc import Sequence

from toedac.domain.failures import Candidate, Precedent
from toedac.experience.search import Memory

NEUTRAL = 0.5
_PRIOR_WEIGHT = 0.5
_DECAY = 0.7
_SHARPNESS = 8
_PRECEDENTS = 3
# A fix after which the step failed differently has probably cleared the failure it was for.
_CREDIT = {"recovered": 1.0, "changed": 0.6}


def weigh(candidate: Candidate, memories: Sequence[Memory]) -> Candidate:
    """The candidate with its record. ``memories`` are its own past tries, the latest first."""
    credit, weight, freshness = NEUTRAL * _PRIOR_WEIGHT, _PRIOR_WEIGHT, 1.0
    for memory in memories:
        nearness = memory.similarity**_SHARPNESS
        credit += nearness * freshness * _CREDIT.get(memory.outcome, 0.0)
        weight += nearness * freshness
        # Only a later try on a like failure makes the earlier ones count for less.
        freshness *= _DECAY**nearness
    precedents = tuple(
        Precedent(task=m.task, version=m.version, similarity=m.similarity, outcome=m.outcome)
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


def helped(memory: Memory) -> bool:
    return memory.outcome in _CREDIT
