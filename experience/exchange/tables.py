"""CSV, as spreadsheets save and open it, and Markdown's tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from toedac.experience.exchange.fields import (
    REQUIRED,
    BadFile,
    BadRow,
    field_name,
    require_distinct,
)

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_RULE = re.compile(r"(?=.*-)(?=.*[|+])[\s|:+=-]+")
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"'*(?:[=+\-@\t\r]|(?:[\d\s.,:/%$()+-]+(?:e[+-]?\d+)?|true|false)\Z)", re.I)


def read_table(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with the line on which it starts. Titles above the header are skipped."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text).readlines()
    start, delimiter, header = _header(lines)
    exported = {"id", "source", "trusted"} <= set(header)
    width = max(place for place, name in enumerate(header, 1) if name)
    if delimiter == "|" and _RULE.fullmatch("".join(lines[start : start + 1])):
        rows, advice = _markdown_rows(lines, start, header), "write a bar in a cell as \\|"
    else:
        rows = _csv_rows(lines, start, delimiter)
        advice = f"put quotes round a cell that holds {delimiter!r}"
    for line, cells in rows:
        if _is_filler(cells, header):
            continue
        if any(cell.strip() for cell in cells[width:]):
            edge = not header[0]
            counts = f"has {len(cells) - edge} cells, but the header names {width - edge}"
            raise BadFile(line, f"{counts}; {advice}")
        cells = list(map(_unguarded, cells)) if exported else cells
        yield line, dict(zip(header, cells + [""] * len(header), strict=False))


def _csv_rows(lines: Sequence[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error:
        message = 'a quoted cell does not end properly; write a quote inside one as ""'
        raise BadFile(line, message) from None


def _markdown_rows(
    lines: Sequence[str], start: int, header: Sequence[str]
) -> Iterator[tuple[int, list[str]]]:
    """A line without a bar is prose."""
    names = [name for name in header if name]
    for number, (text, following) in enumerate(pairwise([*lines[start:], ""]), start + 1):
        if "|" not in text or _RULE.fullmatch(text):
            continue
        inner = text.strip().removeprefix("|")
        cells = [_unmarked(cell) for cell in re.split(r"(?<!\\)\|(?!\Z)", inner)]
        after_gap = "|" not in lines[number - 2]
        if after_gap and _RULE.fullmatch(following) and not _RULE.fullmatch(lines[number - 2]):
            if list(map(field_name, cells)) != names:
                raise BadFile(number, "a table with other columns begins; a file holds one kind")
        else:
            yield number, cells if header[0] else ["", *cells]


def _unmarked(cell: str) -> str:
    """Left on, the backticks round a command would make the shell run its output."""
    cell = re.sub(r"(?<!\\)\|\Z", "", cell).strip().replace("\\|", "|")
    parts = [part.strip() for part in re.split(r"<br ?/?>", cell)]
    spans = [re.fullmatch(r"(`++)((?:(?!\1).)+)\1", part) for part in parts]
    return "\n".join(span[2].strip() if span else p for span, p in zip(spans, parts, strict=True))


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
    """An empty row, a rule, a comment, or the header again where two files were joined."""
    filled = [cell for cell in cells if cell.strip()]
    if all(re.fullmatch(r"\s*:?[-=]+:?\s*", cell) for cell in filled):
        return True
    if len(filled) == 1 and cells[0].startswith(("#", "```")):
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
