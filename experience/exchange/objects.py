"""JSON values that follow one another: one a line, indented, or in an array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toedac.domain.text import json_fault
from toedac.experience.exchange.fields import BadFile

# Joined files leave byte order marks in the middle.
_GAP = re.compile(r"(?:[\s,\ufeff\x1e]+|(?:#|//|```)[^\n]*)*+")


def looks_like_json(text: str) -> bool:
    return bool(re.compile(r"\{|\[\s*[{\]]").match(text, _after_gap(text, 0)))


def read_objects(text: str) -> Iterator[tuple[int, Any]]:
    """Each value with the line on which it starts."""
    decoder, place, line = json.JSONDecoder(), 0, 1
    counted, in_array = 0, text.startswith("[", _after_gap(text, 0))
    if in_array:
        place = _after_gap(text, 0) + 1
    while (place := _after_gap(text, place)) < len(text):
        line, counted = line + text.count("\n", counted, place), place
        if in_array and text[place] == "]":
            in_array, place = False, place + 1
            continue
        try:
            value, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            # In JSON Lines, a row that was cut short is noticed only on the next line.
            indented = re.compile(r"\{\s*\n").match(text, place)
            raise BadFile(error.lineno if indented else line, json_fault(error)) from None
        except (ValueError, RecursionError):
            raise BadFile(line, "invalid JSON: too large") from None
        yield line, value
    if in_array:
        raise BadFile(line, "invalid JSON: the array does not end")


def _after_gap(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place
