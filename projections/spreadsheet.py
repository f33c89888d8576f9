"""CSV in which no cell is a formula."""

import csv
import io
from collections.abc import Iterable, Sequence

from toedac.domain.text import safe


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(_cell, row) for row in rows)])
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + safe(value)
