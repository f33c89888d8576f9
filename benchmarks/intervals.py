"""Simulate recoveries with known true rates, and test what `toedac strategies` would say of them.

Coverage is counted over a grid of exploration shares, candidates, episodes and true rates. In some
cells half of the failures are easier, and another candidate is favoured there. A weighted interval
counts from an effective size of 30, and a cell from 50 such intervals.

Usage: intervals.py [SEED]. Choices are drawn by the engine's exploration rule, and rates and
intervals come from the functions that the command uses.
"""

import sys
from collections.abc import Sequence
from itertools import product
from random import Random
from statistics import fmean
from typing import NamedTuple

from toedac.engine.recovery.exploration import chances, draw
from toedac.experience.rates import newcombe, weighted, wilson

EXPLORE, CANDIDATES, EPISODES = (0.1, 0.3, 1.0), (2, 4), (400, 1600)
RATES, GAPS, TRIES = (0.2, 0.5, 0.8), (0.0, 0.3), (30, 100, 300)
SIDE_RATES, SIDE_TRIES = (0.05, 0.2, 0.5, 0.8, 0.95), (10, 30, 100)
REPEATS, LEAST_SIZE, LEAST_INTERVALS = 100, 30, 50
Draws = list[tuple[float, bool]]


class Cell(NamedTuple):
    explore: float
    candidates: int
    episodes: int
    rate: float
    gap: float


def first_choices(cell: Cell, chance: Random) -> list[Draws]:
    """Half of the failures are easier by ``gap``, and on those the policy favours another fix."""
    probabilities = chances(cell.candidates, cell.explore)
    draws: list[Draws] = [[] for _ in probabilities]
    for _ in range(cell.episodes):
        easy, place = chance.random() < 0.5, draw(probabilities, chance)
        success = chance.random() < cell.rate + cell.gap * (easy - 0.5)
        draws[(place + easy) % cell.candidates].append((probabilities[place], success))
    return draws


def covered(cell: Cell, chance: Random) -> list[bool]:
    estimates = (weighted(draws) for _ in range(REPEATS) for draws in first_choices(cell, chance))
    return [
        interval[0] <= cell.rate <= interval[1]
        for _, interval, size in estimates
        if interval and size >= LEAST_SIZE
    ]


def raw_coverage(rate: float, tries: int, chance: Random) -> float:
    counts = (sum(chance.random() < rate for _ in range(tries)) for _ in range(2000))
    return fmean(low <= rate <= high for low, high in (wilson(n, tries) for n in counts))


def report_coverage(chance: Random) -> bool:
    raw = fmean(raw_coverage(rate, tries, chance) for rate, tries in product(RATES, TRIES))
    grid = [Cell(*values) for values in product(EXPLORE, CANDIDATES, EPISODES, RATES, GAPS)]
    hits = {cell: covered(cell, chance) for cell in grid}
    kept = {cell: found for cell, found in hits.items() if len(found) >= LEAST_INTERVALS}
    cells = {cell: fmean(found) for cell, found in kept.items()}
    mean, intervals = fmean(cells.values()), sum(map(len, kept.values()))
    print(f"Coverage of 95% intervals at an effective size of {LEAST_SIZE} or more; aim: 93-97%")
    print(f"  raw       {raw:.1%}")
    print(f"  weighted  {mean:.1%} over {len(cells)} of {len(grid)} cells, {intervals} intervals")
    for explore, gap in product(EXPLORE, GAPS):
        part = [share for c, share in cells.items() if (c.explore, c.gap) == (explore, gap)]
        print(f"    explore {explore}, gap {gap}: {fmean(part):.1%} over {len(part)} cells")
    worst = min(cells, key=cells.__getitem__)
    print(f"    lowest: {cells[worst]:.1%} in {worst}")
    return all(0.93 <= share <= 0.97 for share in (raw, mean))


def in_turn(rates: Sequence[float], chance: Random) -> tuple[list[float], list[float]]:
    """Raw and weighted rates of fixes that are tried until one works, the first one favoured.

    A failure has one difficulty for all fixes, so those that reach a second fix are the hard ones.
    """
    outcomes: list[list[bool]] = [[] for _ in rates]
    firsts: list[Draws] = [[] for _ in rates]
    for _ in range(2000):
        difficulty, left, success = chance.random(), list(range(len(rates))), False
        while left and not success:
            probabilities = chances(len(left), 0.2)
            place = draw(probabilities, chance)
            fix = left.pop(place)
            success = difficulty < rates[fix]
            outcomes[fix].append(success)
            if len(left) == len(rates) - 1:
                firsts[fix].append((probabilities[place], success))
    return [fmean(each) for each in outcomes], [weighted(each).rate or 0.0 for each in firsts]


def report_ranking(chance: Random) -> bool:
    rates = (0.55, 0.7)
    runs = [in_turn(rates, chance) for _ in range(200)]
    print(f"A favoured fix with a true rate of {rates[0]}, then one with {rates[1]}")
    right = {}
    for name, found in zip(("raw", "weighted"), zip(*runs, strict=True), strict=True):
        right[name] = sum(second > first for first, second in found)
        means = " and ".join(f"{fmean(each):.2f}" for each in zip(*found, strict=True))
        print(f"  {name:8}  {means}; ranked rightly in {right[name]} of {len(runs)} runs")
    return right["raw"] < len(runs) / 2 < right["weighted"]


def difference_coverage(rates: Sequence[float], tries: Sequence[int], chance: Random) -> float:
    def side(which: int) -> tuple[int, int]:
        return sum(chance.random() < rates[which] for _ in range(tries[which])), tries[which]

    intervals = (newcombe(side(0), side(1)) for _ in range(2000))
    return fmean(low <= round(rates[1] - rates[0], 4) <= high for low, high in intervals)


def report_differences(chance: Random) -> bool:
    grid = product(product(SIDE_RATES, repeat=2), product(SIDE_TRIES, repeat=2))
    cells = {cell: difference_coverage(*cell, chance) for cell in grid}
    mean, worst = fmean(cells.values()), min(cells, key=cells.__getitem__)
    alarms = [1 - share for ((old, new), _), share in cells.items() if old == new]
    print("Coverage of the 95% interval on a difference; aim: 93-97%")
    print(f"  {mean:.1%} over {len(cells)} cells")
    print(f"  lowest: {cells[worst]:.1%} at rates {worst[0]} and tries {worst[1]}")
    print(f"  established where there is none: {fmean(alarms):.1%}, at most {max(alarms):.1%}")
    return 0.93 <= mean <= 0.97


if __name__ == "__main__":
    seeded = Random(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
    met = [report_coverage(seeded), report_ranking(seeded), report_differences(seeded)]
    print("All aims are met." if all(met) else "An aim is missed.")
    sys.exit(not all(met))
