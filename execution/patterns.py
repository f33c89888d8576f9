"""Paths in .gitignore syntax. No pattern raises: one that git would never match matches nothing."""

import re
import warnings
from collections.abc import Sequence
from functools import cached_property, lru_cache

from pathspec import PathSpec

_ANY_DEPTH = "^(?:.+/)?"
_CLASSES = {
    **{"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "digit": "0-9", "xdigit": "0-9a-fA-F"},
    **{"lower": "a-z", "upper": "A-Z", "blank": " \t", "space": " \t\r\n"},
}


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> PathSpec | None:  # type: ignore[type-arg]
    """None if it is malformed."""
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), pattern)
    pattern = re.sub(r"(?<!\\)\[[^\]]+\]", lambda found: _forwards(found[0]), pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            return PathSpec.from_lines("gitignore", [pattern])
    except (ValueError, re.error):
        return None


def _forwards(bracket: str) -> str:
    """To git, a range that runs backwards, such as a-Z, is its first character."""
    return re.sub(r"([^\[])-([^\]])", lambda r: r[0] if r[1] <= r[2] else r[1], bracket)


def literal(path: str) -> str:
    """The pattern for just this path."""
    return "/" + re.sub(r"[\[\]*?\\]| $", r"\\\g<0>", path.replace("\n", " "))


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        patterns = [re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns]
        specs = filter(None, map(compiled, patterns))
        self._spec = PathSpec([each for spec in specs for each in spec.patterns])
        self._roots = {
            re.split(r"[*?\[\\]", pattern.lstrip("/"))[0] if "/" in pattern.rstrip("/") else ""
            for pattern in patterns
            if not pattern.startswith("!")
        }

    def __bool__(self) -> bool:
        return bool(self._roots)

    def may_match(self, path: str) -> bool:
        """Quick, and blind to the patterns that begin with `!`."""
        path = path.replace("\n", " ")  # The patterns' expressions stop at a line break.
        return bool(self._roots and self._any.search(path))

    def match(self, path: str) -> bool:
        return self.may_match(path) and self._spec.match_file(path.replace("\n", " "))

    @cached_property
    def _any(self) -> re.Pattern[str]:
        """Rules most paths out in one search, where pathspec would try each pattern in turn."""
        found = (p.regex.pattern for p in self._spec.patterns if p.include)
        texts = [re.sub(r"\(\?P<\w+>", "(?:", text) for text in found]
        names = [text.removeprefix(_ANY_DEPTH) for text in texts if text.startswith(_ANY_DEPTH)]
        others = [text for text in texts if not text.startswith(_ANY_DEPTH)]
        placed = [text[1:] for text in others if text.startswith("^")]
        parts = [f"(?:^|/)(?:{'|'.join(names)})"] * bool(names)
        parts += [f"^(?:{'|'.join(placed)})"] * bool(placed)
        with warnings.catch_warnings(action="ignore"):
            return re.compile("|".join(parts + [text for text in others if text[0] != "^"]))

    def may_match_under(self, folder: str) -> bool:
        return any(root.startswith(folder) or folder.startswith(root) for root in self._roots)
