"""The built-in rules, and where in a log they match. docs/development.md says how to write one."""

import re
import tomllib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import Literal, NamedTuple

from toedac.experience.diagnosis.found import UNKNOWN, Subject
from toedac.experience.diagnosis.keywords import keywords
from toedac.experience.diagnosis.lines import LogLine, within
from toedac.experience.diagnosis.subjects import expanded, subjects_in

Role = Literal["footer", "summary", "hint", "cause", "root"]
_WINDOW, _WINDOW_LENGTH = 16, 1200
"""The most lines and characters that one pattern can span."""
_TRIES = 200
"""A pattern is tried on so many lines that hold its keywords, from each end of a log."""


@dataclass(frozen=True, eq=False)
class DiagnosisRule:
    id: str
    patterns: Sequence[str]
    order: int
    """The lowest claims a line first. Test runners have 10, toolchains 25 to 45, the system 70."""
    failure_class: str = UNKNOWN
    role: Role = "cause"
    """The last line of the strongest role decides. Later errors follow from a `root`, a `hint` is
    loose words, a `summary` gives a class but no cause, and a `footer` is ignored."""
    first: bool = False
    """Whether the first line that matches is the cause, and not the last."""
    warnings: bool = False
    """Whether it also reads warnings."""
    frames: bool = False
    """Whether it reads every line, even stack frames and source."""
    by_subjects: bool = False
    """Whether its subjects are all that tells two of its failures apart."""

    def reads(self, line: LogLine) -> bool:
        return self.frames or line.voice == "said" or (self.warnings and line.voice == "warning")


class Hit(NamedTuple):
    rule: DiagnosisRule
    lines: range
    text: str
    subjects: tuple[Subject, ...]


@cache
def rules() -> tuple[DiagnosisRule, ...]:
    """In the order in which they claim lines."""
    found = []
    for file in sorted((files(__package__) / "rules").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            data = tomllib.loads(file.read_text(encoding="utf-8"))
            for entry in data["rules"]:
                entry["failure_class"] = entry.pop("class", UNKNOWN)
                found.append(DiagnosisRule(**{"order": data.get("order", 50), **entry}))
    return tuple(sorted(found, key=lambda rule: rule.order))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(expanded(pattern), re.IGNORECASE | re.MULTILINE)


@cache
def _patterns() -> tuple[list[tuple[DiagnosisRule, str]], dict[str, list[int]]]:
    """Every pattern in order, and their numbers by their most telling keywords."""
    patterns = [(rule, pattern) for rule in rules() for pattern in rule.patterns]
    numbers: dict[str, list[int]] = {}
    for number, (_, pattern) in enumerate(patterns):
        for word in keywords(pattern)[0]:
            numbers.setdefault(word, []).append(number)
    return patterns, numbers


def hits_in(lines: Sequence[LogLine]) -> list[Hit]:
    """In the log's order. A line belongs to the first rule that matches it."""
    lowered = [line.text.lower() for line in lines]
    whole, starts = "\n".join(lowered), [0, *accumulate(len(text) + 1 for text in lowered)]

    def holding(word: str) -> Iterator[int]:
        at = whole.find(word)
        while at >= 0:
            index = bisect_right(starts, at) - 1
            yield index
            at = whole.find(word, starts[index + 1])

    patterns, numbers = _patterns()
    hits, taken = [], set[int]()
    present = filter("\n".join(set(lowered)).__contains__, numbers)
    for number in sorted({number for word in present for number in numbers[word]}):
        rule, pattern = patterns[number]
        best, *others = keywords(pattern)
        places = [
            index
            for index in sorted({index for word in best for index in holding(word)} - taken)
            if rule.reads(lines[index])
            and all(any(word in lowered[index] for word in words) for words in others)
        ]
        del places[_TRIES:-_TRIES]
        for index in places:
            if index not in taken and (hit := _hit(rule, pattern, lines, index)):
                hits.append(hit)
                taken.update(hit.lines)
    return sorted(hits, key=lambda hit: hit.lines.start)


def _hit(rule: DiagnosisRule, pattern: str, lines: Sequence[LogLine], index: int) -> Hit | None:
    window = lines[index : index + (_WINDOW if r"\n" in pattern else 1)]
    texts = within(_WINDOW_LENGTH, [line.text for line in window], len)
    found = compiled(pattern).search("\n".join(texts))
    if not found or found.start() > len(texts[0]):
        return None
    count = found[0].rstrip("\n").count("\n") + 1
    text = found.groupdict().get("cause") or " ".join(texts[:count])
    return Hit(rule, range(index, index + count), text.replace("\n", " "), subjects_in(found))
