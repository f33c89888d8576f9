"""Estimating a rate of success, and how sure that estimate is."""

from collections.abc import Sequence
from math import comb, hypot
from typing import NamedTuple

ENOUGH_CASES = 10
_Z = 1.959963984540054


class Weighted(NamedTuple):
    rate: float | None
    interval: tuple[float, float] | None
    effective_size: float


def wilson(successes: float, tries: float) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    rate, z2 = successes / tries, _Z * _Z
    centre = (rate + z2 / (2 * tries)) / (1 + z2 / tries)
    half = _Z * (rate * (1 - rate) / tries + z2 / (4 * tries**2)) ** 0.5 / (1 + z2 / tries)
    return round(max(centre - half, 0.0), 4), round(min(centre + half, 1.0), 4)


def newcombe(first: tuple[int, int], second: tuple[int, int]) -> tuple[float, float]:
    """The 95% hybrid score interval on the second rate less the first: successes and tries each."""
    old, new = first[0] / first[1], second[0] / second[1]
    (old_low, old_high), (new_low, new_high) = wilson(*first), wilson(*second)
    below, above = hypot(new - new_low, old_high - old), hypot(new_high - new, old - old_low)
    return round(new - old - below, 4), round(new - old + above, 4)


def weighted(draws: Sequence[tuple[float, bool]]) -> Weighted:
    """The self-normalised rate of random choices, each given as its probability and its success."""
    if not draws:
        return Weighted(None, None, 0.0)
    total = sum(1 / probability for probability, _ in draws)
    # Kish's size, rounded first: ten equal weights must not come to 9.999…
    size = round(total**2 / sum(probability**-2 for probability, _ in draws), 2)
    if size < ENOUGH_CASES:
        return Weighted(None, None, size)
    rate = sum(1 / probability for probability, success in draws if success) / total
    return Weighted(round(rate, 4), wilson(rate * size, size), size)


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, either way, between two that are equally good."""
    tail = sum(comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    return min(2 * tail / 2 ** (wins + losses), 1.0)
