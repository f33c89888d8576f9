"""Drawing a share of choices at random, so that strategies can be compared fairly."""

from collections.abc import Sequence
from random import Random

from toedac.domain.failures import Candidate
from toedac.engine.session.context import Context


def chances(candidates: int, explore: float) -> list[float]:
    """Each one's probability, best first. A random choice may fall on the best one too."""
    share = explore / candidates
    return [1 - share * (candidates - 1), *[share] * (candidates - 1)]


def draw(probabilities: Sequence[float], chance: Random) -> int:
    return chance.choices(range(len(probabilities)), probabilities)[0]


def pick(
    context: Context, step: str, ranked: Sequence[Candidate]
) -> tuple[Candidate, list[Candidate]]:
    """The one to try and the rest, each with the probability that it had."""
    probabilities = chances(len(ranked), context.state.spec.recovery.explore)
    place = draw(probabilities, _chance(context, step)) if probabilities[0] < 1 else 0
    rest = [
        candidate.model_copy(update={"probability": probability})
        for candidate, probability in zip(ranked, probabilities, strict=True)
    ]
    return rest.pop(place), rest


def _chance(context: Context, step: str) -> Random:
    seed, state = context.runtime.seed, context.state
    if seed is None:
        return Random()
    # Task ids differ from run to run. With nothing in their place, every task under one seed
    # would draw alike, and the recorded probabilities would be false.
    earlier = context.runtime.log.tasks_before(state.id)
    return Random(f"{seed}:{earlier}:{step}:{state.handlings}".encode(errors="replace"))
