"""Drawing a share of choices at random, so that strategies can be compared fairly."""

from collections.abc import Callable, Sequence
from random import Random

from toedac.domain.failures import Candidate


def chances(candidates: int, explore: float) -> list[float]:
    """Each one's probability, best first. A random choice may fall on the best one too."""
    share = explore / candidates
    return [1 - share * (candidates - 1), *[share] * (candidates - 1)]


def draw(probabilities: Sequence[float], chance: Random) -> int:
    return chance.choices(range(len(probabilities)), probabilities)[0]


def pick(
    ranked: Sequence[Candidate], explore: float, chance: Callable[[], Random]
) -> tuple[Candidate, list[Candidate]]:
    """The one to try and the rest, each with the probability that it had."""
    probabilities = chances(len(ranked), explore)
    place = draw(probabilities, chance()) if probabilities[0] < 1 else 0
    rest = [
        candidate.model_copy(update={"probability": probability})
        for candidate, probability in zip(ranked, probabilities, strict=True)
    ]
    return rest.pop(place), rest
