"""The only ordering of the ways to recover.

Decide, outside advice, `recall`, hooks, briefs and the forecast all call ``rank``, so they agree.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from toedac.domain.failures import Candidate
from toedac.experience.fixes.bearing import bears_on, is_for_another_argument
from toedac.experience.fixes.record import (
    NEUTRAL,
    closeness,
    proven,
    scaled,
    score,
    values_cured,
    weigh,
)
from toedac.experience.fixes.sources import SOURCES, Rendered, Situation
from toedac.experience.fixes.trialled import cures_among, results_of
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import CLOSE, SIMILAR
from toedac.experience.trials.results import TrialResult

_ELSEWHERE_SHARE = 0.4
_AT_ALL = SIMILAR / 2
_DISCREDITED, _JUST = 0.3, 1e-6


class Tier(IntEnum):
    PROPOSED = 0
    """The reasoner's, which is asked for only when nothing else may run."""
    CLOSE = 1
    """Meant for this failure, or seen to cure one very like it."""
    SIMILAR = 2
    """Seen to cure a similar one, or only to clear an error; or in need of a person's word."""
    WORK = 3
    """An agent's patch for a similar one."""
    REPORTED = 4
    """Only said to. However many those are, they cannot crowd the others out."""
    UNPROVEN = 5
    """Never worked on a similar failure, or is nothing that could be tried again."""
    ELSEWHERE = 6
    """Names a thing from another error."""


class Ranked(NamedTuple):
    candidate: Candidate
    tier: Tier
    tries: Sequence[Memory]
    """What its place rests on, the latest first."""
    score: float
    cured: Sequence[TrialResult] = ()
    """The cases of this very failure that it cured in trials."""


def rank(situation: Situation) -> list[Ranked]:
    """The best first. What has been tried on this failure is left out."""
    similar, in_class = _by_way(situation.similar), _by_way(situation.in_class)
    rendered = {each.candidate: each for each in situation.rendered}
    tried = {
        t.fix.model_copy(update={"command": t.fix.command.strip()})
        for t in situation.tries
        if t.fix and t.outcome != "abandoned"
    }
    found: dict[object, Ranked] = {}
    for candidate in (candidate for source in SOURCES for candidate in source(situation)):
        way = (candidate.fix or candidate.rule or candidate.strategy, candidate.origin != "hint")
        if candidate.fix in tried:
            continue
        if candidate.origin in ("template", "remedy"):
            placed = _placed_rule(rendered[candidate], similar[way])
            if placed and (way not in found or placed.tier < found[way].tier):
                found.pop(way, None)
                found[way] = placed
        elif way not in found:
            found[way] = _placed(candidate, similar[way], in_class[way], situation)
    vouched = (_vouched_for(each, situation) for each in found.values())
    every = list(filter(None, (_by_trials(each, situation) for each in vouched)))
    return sorted(
        every,
        key=lambda each: (_is_a_last_resort(each), each.tier, -_standing(each, every, situation)),
    )


def _is_a_last_resort(ranked: Ranked) -> bool:
    """What has only failed goes after whatever has worked on a failure that is at all alike."""
    if ranked.tier <= Tier.CLOSE or ranked.tier == Tier.ELSEWHERE:
        return ranked.tier == Tier.ELSEWHERE
    if ranked.candidate.rule and ranked.tier == Tier.SIMILAR:  # Its tries are on any failure.
        return False
    worked = (memory for memory in ranked.tries if memory.cleared or memory.helped)
    untold = ranked.tries and not ranked.candidate.trial_recovered
    return bool(untold) and not any(memory.similarity >= _AT_ALL for memory in worked)


def _vouched_for(ranked: Ranked, situation: Situation) -> Ranked:
    """The owner has said that it is meant for this failure. Its record still gives its place."""
    candidate, tier, tries, *_ = ranked
    given = any(each.fix == candidate.fix for each in situation.vouched)
    if not given or tier <= Tier.CLOSE or candidate.origin == "hint":
        return ranked
    if tier == Tier.UNPROVEN:
        candidate = weigh(candidate, tries, ())
    return ranked._replace(candidate=candidate, tier=Tier.CLOSE)


def _by_trials(ranked: Ranked, situation: Situation) -> Ranked | None:
    """A cure of this very failure in a trial is a precedent. None if there was nothing else."""
    candidate, tier, tries, *_ = ranked
    results = results_of(candidate, situation)
    cured = cures_among(results, situation)
    if candidate.origin == "trial":
        tier = Tier.UNPROVEN if cured else Tier.ELSEWHERE
    if cured and candidate.origin in ("experience", "trial") and tier != Tier.ELSEWHERE:
        # What passes a check may only have faked it, unless the owner has named it.
        sure = situation.failure.phase != "check-fail" or any(each.given for each in cured)
        tier = min(tier, Tier.CLOSE if sure else Tier.SIMILAR)
    if results and tier <= Tier.SIMILAR:
        weighed = weigh(candidate, tries, (), results)
        # With no real try, its record is that of the trials on this very failure.
        own = ranked.score if tries or not cured else scaled(1.0, len(cured) / len(results))
        return Ranked(weighed, tier, tries, own, cured)
    return None if candidate.origin == "trial" else ranked


def _standing(ranked: Ranked, every: Sequence[Ranked], situation: Situation) -> float:
    """Within a tier. Nothing goes before what is more particular to this failure and project."""
    candidate = ranked.candidate
    own = candidate.worth
    if ranked.tier > Tier.SIMILAR:
        return ranked.score
    if candidate.trial_tried:  # An experiment goes before the rules of thumb below.
        return own
    if candidate.origin == "remedy":  # They keep their own order, unless one keeps failing.
        own, behind = NEUTRAL if candidate.promise >= _DISCREDITED else own, {"file"}
    elif candidate.origin == "template":
        behind = {"remedy"} if values_cured(ranked.tries) > 1 else {"remedy", "experience"}
    elif candidate.origin == "experience" and _is_anothers_install(ranked, situation):
        behind = {"remedy"}
    else:
        return own
    peers = (r for r in every if r.tier == ranked.tier and not r.candidate.trial_tried)
    rivals = (r for r in peers if r.candidate.origin in behind)
    return min([own, *(_standing(rival, every, situation) - _JUST for rival in rivals)])


def _is_anothers_install(ranked: Ranked, situation: Situation) -> bool:
    """Each project has its own list of dependencies, which a remedy reads and a lesson does not."""
    elsewhere = all(memory.project != situation.project for memory in proven(ranked.tries))
    return elsewhere and situation.failure.failure_class == "missing-dependency"


def _by_way(memories: Sequence[Memory]) -> dict[object, list[Memory]]:
    grouped: dict[object, list[Memory]] = defaultdict(list)
    for memory in memories:
        way = memory.strategy if memory.summary is None else memory.patch or memory.id
        grouped[memory.fix or way, memory.trusted].append(memory)
    return grouped


def _placed_rule(rendered: Rendered, same_command: list[Memory]) -> Ranked | None:
    tries = rendered.tries
    if rendered.origin == "template":
        here = [memory.cleared for memory in same_command if memory.same_fingerprint]
        if not any(memory.cleared for memory in tries) or (here and not any(here)):
            return None
    candidate = weigh(rendered.candidate, tries, ())
    return Ranked(
        candidate, Tier.CLOSE if rendered.unattended else Tier.SIMILAR, tries, score(tries)
    )


def _placed(
    candidate: Candidate, similar: list[Memory], in_class: list[Memory], situation: Situation
) -> Ranked:
    tries, in_class = (
        [m for m in memories if bears_on(m, situation)] for memories in (similar, in_class)
    )
    tier = _tier(candidate, tries, situation)
    if tier == Tier.UNPROVEN and not tries:
        return Ranked(candidate, Tier.ELSEWHERE, similar, _ELSEWHERE_SHARE * score(similar))
    if tier in (Tier.CLOSE, Tier.SIMILAR) and candidate.origin != "agent":
        candidate = weigh(candidate, tries, in_class)
    return Ranked(candidate, tier, tries, score(tries))


def _tier(candidate: Candidate, tries: list[Memory], situation: Situation) -> Tier:
    if candidate.origin == "policy" and tries and not any(memory.helped for memory in tries):
        return Tier.SIMILAR  # A retry that has only failed is no surer than a look-alike's cure.
    if candidate.origin not in ("experience", "hint"):
        return Tier.PROPOSED if candidate.origin == "reasoner" else Tier.CLOSE
    if candidate.rule and candidate.origin == "experience":
        return Tier.WORK
    cures = [m for m in tries if m.cleared and m.similarity >= SIMILAR and _transfers(m, situation)]
    if not cures:
        return Tier.UNPROVEN
    if candidate.origin == "hint":
        return Tier.REPORTED
    failure = situation.failure
    if failure.phase == "check-fail":  # A template may not cure a check, and nor may its copies.
        cures = [m for m in cures if m.phase == failure.phase or not m.rendered]
    near = (memory for memory in cures if not is_for_another_argument(memory, failure))
    return Tier.CLOSE if proven([m for m in near if closeness(m) >= CLOSE]) else Tier.SIMILAR


def _transfers(memory: Memory, situation: Situation) -> bool:
    """A stand-in for one command says nothing about another. A search may name none."""
    if memory.fix is None or memory.fix.kind != "instead":
        return memory.fix is not None
    command = situation.failure.command
    return situation.replaceable and (
        command == memory.command or (situation.searched and not command)
    )
