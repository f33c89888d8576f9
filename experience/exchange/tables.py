"""CSV, as spreadsheets save and open it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from toedac.experience.exchange.fields import (
    REQUIRED,
    BadFile,
    BadRow,
    field_name,
    require_distinct,
)

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"'*(?:[=+\-@\t\r]|(?:[\d\s.,:/%$()+-]+(?:e[+-]?\d+)?|true|false)\Z)", re.I)


def read_table(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with the line on which it starts. Titles above the header are skipped."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text).readlines()
    start, delimiter, header = _header(lines)
    exported = {"id", "source", "trusted"} <= set(header)
    width = max(place for place, name in enumerate(header, 1) if name)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = start + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error:
            message = 'a quoted cell does not end properly; write a quote inside one as ""'
            raise BadFile(line, message) from None
        if cells is None:
            return
        if _is_filler(cells, header):
            continue
        if any(cell.strip() for cell in cells[width:]):
            message = f"has {len(cells)} cells, but the header names {width}"
            raise BadFile(line, f"{message}; put quotes round a cell that holds {delimiter!r}")
        cells = list(map(_unguarded, cells)) if exported else cells
        yield line, dict(zip(header, cells + [""] * len(header), strict=False))


def _header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells: list[str] = []
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = list(map(field_name, cells))
            if len(set(names) & set(REQUIRED)) >= 2:
                try:
                    require_distinct(names)
                except BadRow as error:
                    raise BadFile(number, f"the column {error}") from None
                if missing := [name for name in REQUIRED if name not in names]:
                    raise BadFile(number, f'the header has no column "{missing[0]}"')
                return number, delimiter, names
    raise BadFile(1, "no header names the columns target, error and fix; and it is not JSON Lines")


def _is_filler(cells: Sequence[str], header: Sequence[str]) -> bool:
    """An empty row, a comment, or the header again where two files were joined."""
    filled = [cell for cell in cells if cell.strip()]
    if not filled or (len(filled) == 1 and cells[0].startswith(("#", "```"))):
        return True
    return len(cells) == len(header) and all(
        len(cell) < 80 and field_name(cell) == name
        for cell, name in zip(cells, header, strict=True)
    )


def write_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    out = io.StringIO()
    out.write("\ufeff")
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return out.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _NOT_TEXT.match(value) else value
    return str(value).lower()


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell
