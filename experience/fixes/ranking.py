"""The only ordering of the ways to recover.

Decide, outside advice, `recall`, hooks, briefs and the forecast all call ``rank``, so they agree.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from toedac.domain.failures import Candidate, Failure
from toedac.experience.fixes.record import closeness, score, weigh
from toedac.experience.fixes.sources import SOURCES, Situation
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import CLOSE, SIMILAR

_ELSEWHERE_SHARE = 0.4


class Tier(IntEnum):
    PROPOSED = 0
    """The reasoner's, which is asked for only when nothing else may run."""
    CLOSE = 1
    """Meant for this failure, or seen to cure one very like it."""
    SIMILAR = 2
    """Seen to cure a similar one."""
    REPORTED = 3
    """Only said to. However many those are, they cannot crowd the others out."""
    UNPROVEN = 4
    """Never worked on a similar failure, or is nothing that could be tried again."""
    ELSEWHERE = 5
    """Names a thing from another error."""


class Ranked(NamedTuple):
    candidate: Candidate
    tier: Tier
    tries: Sequence[Memory]
    """What its place rests on, the latest first."""
    score: float


def rank(situation: Situation) -> list[Ranked]:
    """The best first. What has been tried on this failure is left out."""
    similar, in_class = _by_way(situation.similar), _by_way(situation.in_class)
    tried = {
        t.fix.model_copy(update={"command": t.fix.command.strip()})
        for t in situation.tries
        if t.fix and t.outcome != "abandoned"
    }
    found: dict[object, Ranked] = {}
    for candidate in (candidate for source in SOURCES for candidate in source(situation)):
        way = (candidate.fix or candidate.strategy, candidate.origin != "hint")
        if way not in found and candidate.fix not in tried:
            found[way] = _placed(candidate, similar[way], in_class[way], situation)
    return sorted(
        found.values(),
        key=lambda r: (r.tier, -(r.candidate.worth if r.tier <= Tier.SIMILAR else r.score)),
    )


def _by_way(memories: Sequence[Memory]) -> dict[object, list[Memory]]:
    grouped: dict[object, list[Memory]] = defaultdict(list)
    for memory in memories:
        grouped[memory.fix or memory.strategy, memory.trusted].append(memory)
    return grouped


def _placed(
    candidate: Candidate, similar: list[Memory], in_class: list[Memory], situation: Situation
) -> Ranked:
    tries, in_class = (
        [m for m in memories if _bears_on(m, situation)] for memories in (similar, in_class)
    )
    tier = _tier(candidate, tries, situation)
    if tier == Tier.UNPROVEN and not tries:
        return Ranked(candidate, Tier.ELSEWHERE, similar, _ELSEWHERE_SHARE * score(similar))
    if tier in (Tier.CLOSE, Tier.SIMILAR) and candidate.origin != "agent":
        candidate = weigh(candidate, tries, in_class)
    return Ranked(candidate, tier, tries, score(tries) if tries else 0.0)


def _tier(candidate: Candidate, tries: list[Memory], situation: Situation) -> Tier:
    if candidate.origin == "policy" and tries and not any(memory.helped for memory in tries):
        return Tier.SIMILAR  # A retry that has only failed is no surer than a look-alike's cure.
    if candidate.origin not in ("experience", "hint"):
        return Tier.PROPOSED if candidate.origin == "reasoner" else Tier.CLOSE
    cures = [m for m in tries if m.helped and m.similarity >= SIMILAR and _transfers(m, situation)]
    if not cures:
        return Tier.UNPROVEN
    if candidate.origin == "hint":
        return Tier.REPORTED
    return Tier.CLOSE if max(map(closeness, cures)) >= CLOSE else Tier.SIMILAR


def _transfers(memory: Memory, situation: Situation) -> bool:
    """A stand-in for one command says nothing about another. A search names none."""
    if memory.fix is None or memory.fix.kind == "run":
        return memory.fix is not None
    same = situation.searched or situation.failure.command == memory.command
    return situation.replaceable and same


def _bears_on(memory: Memory, situation: Situation) -> bool:
    """Whether a try says anything here, if its fix names a thing that only one error names.

    Removing a.lock says nothing about an error on b.lock, though both have one fingerprint.
    """
    if not (named := memory.fix and _names(memory.fix.command.partition(" ")[2])):
        return True
    failure, then = situation.failure, _names(memory.headline)
    if named & then <= _names(failure.error) or (situation.searched and _keywords(failure, memory)):
        return memory.helped or named & _names(failure.headline) <= then
    return False


def _keywords(asked: Failure, memory: Memory) -> bool:
    """Whether these are some of the error's own words, and so no other error."""
    words, headline = asked.error.casefold().split(), memory.headline.casefold()
    return not memory.same_fingerprint and all(word in headline for word in words)


@lru_cache(64)
def _names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w[\w.-]+\w", text))
