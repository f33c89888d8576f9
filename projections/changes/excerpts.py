"""Long values and patches, cut so that what differs is still to be seen."""

import json
from itertools import groupby
from typing import Any

from toedac.projections.changes.textdiff import in_common

_BLANKS = str.maketrans({" ": "␣", "\t": "⇥", "\n": "⏎", "\r": "␍", "\xa0": "⍽"})


def contrast(before: Any, after: Any, limit: int) -> tuple[str, str]:
    """Each as one line of about ``limit`` characters, which holds the place where they part."""
    texts = _spelt(before), _spelt(after)
    old, new = (" ".join(text.split()) for text in texts)
    if old == new and texts[0] != texts[1]:
        old, new = (text.translate(_BLANKS) for text in texts)
    return _around(old, new, limit), _around(new, old, limit)


def patch_excerpt(patch: str, characters: int, lines: int | None = None, width: int = 2000) -> str:
    """All of it, if it fits. Else its start, with long lines cut, and a word on what is missing."""
    whole = patch.removesuffix("\n").split("\n")
    if len(patch) <= characters and len(whole) <= (lines or len(whole)):
        return patch
    kept: list[str] = []
    for line in _narrowed(whole, width)[:lines]:
        if (characters := characters - len(line) - 1) < 0:
            break
        kept.append(line)
    missing = [f"{len(whole) - len(kept):,} more lines"] if len(kept) < len(whole) else []
    missing += ["parts of long lines"] if kept != whole[: len(kept)] else []
    return "\n".join((*kept, f"[… left out: {', and '.join(missing)} …]\n")) if missing else patch


def _spelt(value: Any) -> str:
    if value is None:
        return "none"
    return value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _around(text: str, other: str, limit: int) -> str:
    shared = in_common(text, other) if text != other else 0
    fits = max(len(text), len(other)) <= limit or shared < limit * 3 // 4
    start = 0 if fits else shared - limit // 3
    return "…" * bool(start) + text[start : start + limit] + "…" * (len(text) > start + limit)


def _narrowed(lines: list[str], width: int) -> list[str]:
    """A removed line is held against the added one at the same place of its change."""
    narrow = []
    for _, group in groupby(lines, lambda line: line.startswith(("-", "+", "\\"))):
        block = list(group)
        sides = {mark: [line[1:] for line in block if line[:1] == mark] for mark in "-+"}
        partners = {"-": iter(sides["+"]), "+": iter(sides["-"])}
        for line in block:
            partner = next(partners[line[0]], "") if line[:1] in partners else ""
            narrow.append(line[:1] + _around(line[1:], partner, width))
    return narrow
