"""Writing for people and for programs. Stored text is shown as text, never obeyed by a terminal."""

import json
import os
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TextIO

from toedac.domain.text import safe as safe
from toedac.projections.spreadsheet import as_csv

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_COLOURS = {
    "green": ("completed", "met", "succeeded", "ok"),
    "red": ("failed", "cancelled", "unmet"),
    "yellow": ("needs_input", "insufficient_evidence", "paused", "unknown", "warning"),
    "cyan": ("running",),
}


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str | None, stream: TextIO | None = None) -> str:
    if not style or os.environ.get("NO_COLOR") or not is_terminal(stream or sys.stdout):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def colour_of(status: str) -> str | None:
    return next((colour for colour, statuses in _COLOURS.items() if status in statuses), None)


def say(text: str = "", style: str | None = None) -> None:
    print(paint(safe(text), style))


def notice(text: str) -> None:
    print(paint(f"toedac: {safe(text)}", "dim", sys.stderr), file=sys.stderr, flush=True)


def complain(message: str, code: int) -> int:
    print(safe(message), file=sys.stderr)
    return code


def as_json(data: Any, indent: int | None = 2) -> str:
    # All ASCII, so that it survives any locale and holds no control character.
    return json.dumps(data, indent=indent, default=_jsonable)


def print_json(data: Any) -> None:
    print(as_json(data))


def conclude(json: bool, data: Any, text: str) -> None:
    """A command's result, for programs or for people."""
    print(as_json(data) if json else safe(text))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In UTF-8, whatever the locale."""
    sys.stdout.buffer.write(as_csv(header, rows))


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return value.model_dump(mode="json")


def local_time(moment: datetime, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return moment.astimezone().strftime(pattern)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def crop(text: str, columns: int) -> str:
    if width(text) <= columns:
        return text
    text = text[: columns - 1]
    while width(text) >= columns:
        text = text[:-1]
    return text + "…"


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    indent: str = "",
    crop_last: bool = False,
) -> None:
    """Aligned columns, one row a line. ``crop_last`` cuts the last one to fit a terminal."""
    cells = [[safe(" ".join(str(cell).split())) for cell in row] for row in rows]
    lines = [list(header), *cells] if header else cells
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - len(indent) - sum(widths) - 2 * len(widths)
    for number, (*firsts, last) in enumerate(lines):
        heading = "dim" if header and not number else None
        padded = (
            paint(pad(cell, columns), heading or colour_of(cell))
            for cell, columns in zip(firsts, widths, strict=True)
        )
        last = crop(last, max(room, 40)) if crop_last and is_terminal(sys.stdout) else last
        print((indent + "  ".join([*padded, paint(last, heading)])).rstrip())


def print_first_rows(most: int, rows: Sequence[Sequence[object]]) -> None:
    print_table((), rows[:most], "  ")
    if rows[most:]:
        say(f"  and {len(rows) - most:,} more; --json lists them all", "dim")
