"""What trials say about a candidate."""

from toedac.domain.failures import Candidate
from toedac.experience.fixes.bearing import bears_on, is_for_another_argument
from toedac.experience.fixes.sources import Situation
from toedac.experience.trials.results import TrialResult


def results_of(candidate: Candidate, situation: Situation) -> list[TrialResult]:
    """Of its command on like failures; for a remedy or a template, also of that rule."""
    if candidate.origin in ("hint", "agent", "reasoner"):
        return []
    if candidate.fix is None and candidate.origin != "policy":
        return []
    own = [each for each in situation.trials if each.fix == candidate.fix and each.near]
    own = [each for each in own if _bears(each, situation)]
    ruled = (each for each in situation.trials if candidate.rule and each.rule == candidate.rule)
    return own or list(ruled)


def cures_among(results: list[TrialResult], situation: Situation) -> list[TrialResult]:
    """Those that cured this very failure."""
    same = (each for each in results if each.recovered and each.same_fingerprint)
    return [each for each in same if not is_for_another_argument(each, situation.failure)]


def _bears(result: TrialResult, situation: Situation) -> bool:
    if result.fix and result.fix.kind == "instead" and result.command != situation.failure.command:
        return False
    return bears_on(result, situation)
