"""Weighing a way to recover by how it did on similar failures."""

import re
from collections.abc import Sequence
from statistics import median

from toedac.domain.failures import Candidate, Failure, Precedent
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import LOOK_ALIKE

NEUTRAL = 0.5
_PRIOR_WEIGHT = 0.5
_DECAY = 0.7
_SHARPNESS = 8
_PRECEDENTS, _TIMED = 3, 9
_ENOUGH_IN_CLASS, _CLASS_DOUBT = 3, 10
_NAME = re.compile(r"\w[\w.-]+\w")
# For a fix that led to a different failure, from which the step then recovered.
_PARTIAL_CREDIT = 0.6


def closeness(memory: Memory) -> float:
    """Similarity as Decide takes it. To act on a record, the error counts more than its setting."""
    similarity = 0.9 + 0.1 * memory.similarity if memory.same_fingerprint else memory.similarity
    return round(min(similarity, LOOK_ALIKE) if memory.look_alike else similarity, 3)


def bears_on(memory: Memory, failure: Failure) -> bool:
    """Whether a try says anything here, if its fix names a thing that only one error names.

    Removing a.lock says nothing about an error on b.lock, though both have one fingerprint.
    """
    named = set(_NAME.findall(memory.fix.command.partition(" ")[2])) if memory.fix else set()
    then = named & set(_NAME.findall(memory.headline))
    if not then <= set(_NAME.findall(failure.error)):
        return False
    return memory.helped or named & set(_NAME.findall(failure.headline)) <= then


def weigh(candidate: Candidate, tries: Sequence[Memory]) -> Candidate:
    """The candidate with its record. ``tries`` are its own, the latest first.

    Those on other failures of the class set where its promise starts; similar ones move it.
    """
    memories = [memory for memory in tries if memory.similarity]
    in_class = [memory for memory in tries if not memory.similarity]
    in_class = in_class if len(in_class) >= _ENOUGH_IN_CLASS else []
    class_recovered = sum(memory.outcome == "recovered" for memory in in_class)
    start = (class_recovered + NEUTRAL * _CLASS_DOUBT) / (len(in_class) + _CLASS_DOUBT)
    seconds = [memory.seconds for memory in memories[:_TIMED] if memory.seconds is not None]
    credit, weight, freshness = start * _PRIOR_WEIGHT, _PRIOR_WEIGHT, 1.0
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
            "class_tried": len(in_class),
            "class_recovered": class_recovered,
            "seconds": int(median(seconds or [0])),
        }
    )


def _credit(memory: Memory) -> float:
    return 1.0 if memory.outcome == "recovered" else _PARTIAL_CREDIT * memory.helped
