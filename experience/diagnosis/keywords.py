"""The plain texts that a pattern cannot match without.

Looking for these is much cheaper than compiling the pattern, which few logs then need.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

Choice = tuple[str, ...]
"""Texts of which a match holds at least one, in lower case."""
_TOKEN = re.compile(
    r"(?P<plain>(?:[^\\\[{()|?*+.^$]|\\\W)(?![?*]|\{0?,))+"
    r"|\((?:\?(?:P<\w+>|<?[=!]|-?\w*:))?|\)(?:[?*]|\{0?,)?|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{[^}]*\}|."
)


@cache
def keywords(pattern: str) -> list[Choice]:
    """For the first line of a match, the most telling first."""
    if not (choices := _group(takewhile(lambda t: t[0] != r"\n", _TOKEN.finditer(pattern)), True)):
        raise ValueError(f"the pattern {pattern} needs some plain text on its first line")
    return sorted(choices, key=_shortest, reverse=True)


def _group(tokens: Iterator[re.Match[str]], whole: bool = False) -> list[Choice]:
    """Reads up to the end of the group. One that is optional, or is cut off, asks for nothing."""
    branches: list[list[Choice]] = [[]]
    for token in tokens:
        text = token[0]
        if token["plain"]:
            branches[-1].append((_unescaped(text).lower(),))
        elif text == "|":
            branches.append([])
        elif text[0] == "(":
            inner = _group(tokens)
            branches[-1] += [] if text[-1] in "=!" else inner
        elif text[0] == ")":
            return _either(branches) if text == ")" else []
    return _either(branches) if whole else []


def _either(branches: list[list[Choice]]) -> list[Choice]:
    if len(branches) == 1:
        return branches[0]
    if not all(branches):
        return []
    return [tuple(text for branch in branches for text in max(branch, key=_shortest))]


def _shortest(choice: Choice) -> int:
    return min(map(len, choice))


def _unescaped(text: str) -> str:
    return "\\".join(part.replace("\\", "") for part in text.split("\\\\"))
