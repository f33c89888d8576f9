"""Comparing texts by their words. Chinese has no spaces, so it is cut into pairs of characters."""

import re
from collections.abc import Collection

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"([{_CJK}]+)|([^\W\d_{_CJK}]{{2,40}})")
_COMMON = frozenset(
    "an and are as at be by for from in is it its of on or that the to was with "  # noqa: SIM905
    "error errno exception failed fatal line sh".split()
)
_MOST = 200


def words(text: str) -> list[str]:
    found: list[str] = []
    for run, word in _TOKEN.findall(text.lower()):
        found += [run[i : i + 2] for i in range(max(len(run) - 1, 1))] if run else [word]
    return [word for word in dict.fromkeys(found) if word not in _COMMON][:_MOST]


def overlap(first: Collection[str], second: Collection[str]) -> float:
    """The cosine of two sets of words."""
    shared = len(set(first) & set(second))
    return float(shared / (len(first) * len(second)) ** 0.5) if shared else 0.0
