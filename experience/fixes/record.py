"""What a fix's past tries say about it. They come the latest first."""

from collections.abc import Sequence
from statistics import median

from toedac.domain.failures import Candidate, Precedent
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import LOOK_ALIKE
from toedac.experience.trials.results import TrialResult

NEUTRAL, _PRIOR_WEIGHT = 0.5, 0.5
_DECAY, _SHARPNESS, _SPREAD = 0.7, 8, 0.15
_PRECEDENTS, _TIMED = 3, 9
_ENOUGH_IN_CLASS, _CLASS_DOUBT = 3, 10
# For a fix that cleared its error: half of it at once, and the rest if the step then recovered.
_PARTIAL_CREDIT = 0.6
_MOST_TRIAL_WEIGHT = 20


def closeness(memory: Memory) -> float:
    """To act on a record, its error counts more than its setting."""
    similarity = 0.9 + 0.1 * memory.similarity if memory.same_fingerprint else memory.similarity
    return round(min(similarity, LOOK_ALIKE) if memory.look_alike else similarity, 3)


def counted(tries: Sequence[Memory]) -> list[Memory]:
    """Those on failures about as near as the nearest, which "worked 2 of 3 times" tells of."""
    least = max((memory.similarity for memory in tries), default=0) - _SPREAD
    return [memory for memory in tries if memory.same_fingerprint or memory.similarity >= least]


def recoveries(tries: Sequence[Memory]) -> int:
    return sum(memory.outcome == "recovered" for memory in tries)


def clearings(tries: Sequence[Memory]) -> int:
    return sum(memory.cleared for memory in tries)


def proven(tries: Sequence[Memory]) -> list[Memory]:
    """Those that show a fix to be right. A changed error alone does not, since it may be damage.

    It does if people have given that fix in two tasks, and it cleared the error in both.
    """
    taught = [m for m in tries if m.cleared and m.strategy == "human-interrupt"]
    again = taught if len({memory.task for memory in taught}) > 1 else []
    return [memory for memory in tries if memory.helped] + again


def values_cured(tries: Sequence[Memory]) -> int:
    return len({memory.fix for memory in proven(tries)})


def score(tries: Sequence[Memory]) -> float:
    """The nearest one's similarity, less up to a fifth for failed tries, the recent ones most."""
    if not tries:
        return 0.0
    credits = [(_DECAY**age, _credit(memory)) for age, memory in enumerate(counted(tries))]
    rate = sum(weight * credit for weight, credit in credits) / sum(w for w, _ in credits)
    return scaled(max(memory.similarity for memory in tries), rate)


def scaled(similarity: float, rate: float) -> float:
    return similarity * (0.8 + 0.2 * rate)


def weigh(
    candidate: Candidate,
    tries: Sequence[Memory],
    in_class: Sequence[Memory],
    trials: Sequence[TrialResult] = (),
) -> Candidate:
    """Tries on other failures of the class set where its promise starts; similar ones move it.

    The cases of trials count alike, having no order in time. Only later real tries outdate them.
    """
    in_class = in_class if len(in_class) >= _ENOUGH_IN_CLASS else []
    start = (sum(memory.helped for memory in in_class) + NEUTRAL * _CLASS_DOUBT) / (
        len(in_class) + _CLASS_DOUBT
    )
    credit, weight, freshness = start * _PRIOR_WEIGHT, _PRIOR_WEIGHT, 1.0
    for memory in tries:
        nearness = closeness(memory) ** _SHARPNESS
        credit += nearness * freshness * _credit(memory)
        weight += nearness * freshness
        # Only a later try on a like failure makes the earlier ones count for less.
        freshness *= _DECAY**nearness
    near, cured = counted(tries), sum(each.recovered for each in trials)
    if trials:
        since = sum(memory.position > trials[0].position for memory in near)
        worth = min(len(trials), _MOST_TRIAL_WEIGHT) * _DECAY**since
        credit, weight = credit + worth * cured / len(trials), weight + worth
    seconds = [memory.seconds for memory in tries[:_TIMED] if memory.seconds is not None]
    seconds = seconds or [each.seconds for each in trials]
    return candidate.model_copy(
        update={
            "promise": round(credit / weight, 3),
            "tried": len(near),
            "recovered": recoveries(near),
            "cleared": clearings(near),
            "same_failure": bool(near) and all(memory.same_fingerprint for memory in near),
            "precedents": tuple(map(_precedent, near[:_PRECEDENTS])),
            "class_tried": len(in_class),
            "class_recovered": recoveries(in_class),
            "seconds": int(median(seconds or [0])),
            "trial_tried": len(trials),
            "trial_recovered": cured,
        }
    )


def _precedent(memory: Memory) -> Precedent:
    return Precedent(
        task=memory.task,
        version=memory.version,
        similarity=closeness(memory),
        outcome=memory.outcome,
        report=memory.id if memory.source == "reported" else None,
    )


def _credit(memory: Memory) -> float:
    return (
        1.0
        if memory.outcome == "recovered"
        else _PARTIAL_CREDIT * (memory.helped + memory.cleared) / 2
    )
