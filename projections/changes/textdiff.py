"""Comparing and merging the lines of files, whatever their encoding."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_CONTEXT = 3
_MOST_PAIRS = 4 * 10**8
"""Beyond that many pairs of lines, difflib can take minutes."""


class Replacement(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


def lines_of(content: bytes) -> list[bytes]:
    """Only LF ends a line, as in git."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def hunks(old: bytes, new: bytes) -> bytes:
    """The body of a unified diff."""
    before, groups, shift = lines_of(old), list[list[Replacement]](), 0
    for each in _replacements(before, lines_of(new)):
        if not groups or each.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(each)
    told: list[bytes] = []
    for group in groups:
        start, end = max(group[0].start - _CONTEXT, 0), min(group[-1].end + _CONTEXT, len(before))
        growth = sum(len(each.lines) - (each.end - each.start) for each in group)
        sides = _range(start, end - start), _range(start + shift, end - start + growth)
        told.append(b"@@ -%s +%s @@\n" % sides)
        for each in group:
            told += _marked(b" ", before[start : each.start])
            told += (*_marked(b"-", before[each.start : each.end]), *_marked(b"+", each.lines))
            start = each.end
        told += _marked(b" ", before[start:end])
        shift += growth
    return b"".join(told)


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """With the changes of both. None if they meet, or are not to text."""
    if b"\0" in base + ours + theirs:
        return None
    lines, result, place = lines_of(base), list[bytes](), -1
    both = [each for side in (ours, theirs) for each in _replacements(lines, lines_of(side))]
    for number, each in enumerate(ordered := sorted(both)):
        if number and each == ordered[number - 1]:
            continue
        if each.start <= place:
            return None
        result += (*lines[max(place, 0) : each.start], *each.lines)
        place = each.end
    return b"".join((*result, *lines[max(place, 0) :]))


def _replacements(old: list[bytes], new: list[bytes]) -> list[Replacement]:
    head = in_common(old, new)
    tail = in_common(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MOST_PAIRS:
        return [Replacement(head, head + len(old), new)]
    return [
        Replacement(head + start, head + end, new[first:last])
        for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def in_common(old: Sequence[object], new: Sequence[object]) -> int:
    """The length of the start that they share."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(old), len(new)))


def _range(start: int, length: int) -> bytes:
    return b"%d" % (start + 1) if length == 1 else b"%d,%d" % (start + bool(length), length)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
