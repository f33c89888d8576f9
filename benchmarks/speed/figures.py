"""Taking figures, and showing them."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"


class Figure(NamedTuple):
    name: str
    value: str
    aim: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        aim = f"  [{self.aim}: {'met' if self.met else 'missed'}]" if self.aim else ""
        return f"{self.name}: {self.value}{aim}"


def at_most(name: str, ratio: float, limit: float, detail: str = "") -> Figure:
    value = f"{ratio:.2f} ({detail})" if detail else f"{ratio:.2f}"
    return Figure(name, value, f"at most {limit:g}", ratio <= limit)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(contestants: Mapping[str, Callable[[], object]], runs: int) -> dict[str, float]:
    """Seconds. They take turns, so that a busy moment hits all alike. The first turn warms up."""
    turns = [{name: timed(work) for name, work in contestants.items()} for _ in range(runs + 1)]
    return {name: median(turn[name] for turn in turns[1:]) for name in contestants}


def write_to_docs(figures: Iterable[Figure]) -> None:
    """Replace the rows that begin with these figures' names."""
    text = PAGE.read_text()
    for figure in figures:
        row = f"| {figure.name} | {figure.value} |"
        text, found = re.subn(rf"^\| {re.escape(figure.name)} \|.*$", row, text, flags=re.M)
        if not found:
            print(f"{PAGE.name} has no row like this one:\n{row}")
    PAGE.write_text(text)
