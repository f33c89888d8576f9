"""Text that is safe to store and to show, and short forms of it. Raw bytes belong in blobs."""

import re
from collections.abc import Callable, Sequence
from json import JSONDecodeError
from typing import Any
from urllib.parse import unquote

SHORT_ID = 8
"""How much of an id is shown to people."""
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9A-Z]")
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")  # As a spinner does, in place of a carriage return.


def clean(text: str) -> str:
    """Spell out NUL and lone surrogates, which PostgreSQL and JSON cannot hold."""
    return _UNSTORABLE.sub(_spell, text.replace("\0", "\\x00"))


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"


def safe(text: str) -> str:
    """Spell out what a terminal or a spreadsheet would obey."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Apply ``change`` to every string, keys included, in JSON-shaped data."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return value


def as_shown(text: str) -> str:
    """Without colour codes, with plain line ends, and fit to store."""
    return clean(plain_lines(without_colours(_TO_LINE_START.sub("\r", text))))


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_colours(text: str) -> str:
    return _ANSI.sub("", text)


def shorten(text: str, limit: int = 200) -> str:
    """One line of at most ``limit`` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def both_ends(text: str, limit: int) -> str:
    """As `shorten`, for what an agent says: a summary comes first, a question or an excuse last."""
    line, head = " ".join(text.split()), limit * 3 // 5
    return line if len(line) <= limit else f"{line[:head]} … {line[head + 3 - limit :]}"


def one_line(text: str) -> str:
    """All of it, with a mark for each line break, and for padding that would wrap like one."""
    joined = " ⏎ ".join(text.splitlines())
    return re.sub(r"\s{10,}|\t\s*\t", lambda blanks: f" [{len(blanks[0])} blanks] ", joined)


def at_most(most: int, items: Sequence[str]) -> list[str]:
    """The first of them, and then how many are left out."""
    return [*items[:most], *([f"and {len(items) - most:,} more"] if len(items) > most else [])]


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def byte_size(length: float) -> str:
    for unit in ("B", "kB", "MB"):
        if length < 999.5:
            return f"{length:.3g} {unit}"
        length /= 1000
    return f"{length:.1f} GB"


def json_fault(error: JSONDecodeError) -> str:
    """The parser says what it expected. For the common slips, this says what it found."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 20]
    if not (before or rest):
        return "invalid JSON: it is empty"
    if rest.startswith(("//", "/*", "#")):
        return "invalid JSON: it cannot hold comments"
    if (before.endswith(",") and rest.startswith(("}", "]"))) or re.match(r",\s*[}\]]", rest):
        return "invalid JSON: remove the comma after the last item"
    if rest.startswith(tuple("'‘“”")):
        return 'invalid JSON: text stands between plain double quotes, "like this"'
    return f"invalid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"


def pack_path(path: str) -> str:
    """A path as storable text: itself, or a ``file:`` form if its bytes are not UTF-8."""
    if not _UNSTORABLE.search(path):
        return path
    return "file:" + re.sub("[%\udc80-\udcff]", lambda m: f"%{ord(m[0]) & 0xFF:02X}", path)


def unpack_path(text: str) -> str:
    return unquote(text[5:], errors="surrogateescape") if text.startswith("file:") else text


def first_lines(text: str, limit: int) -> str:
    """Whole lines where there are any, and a word on what is left out."""
    if len(text) <= limit:
        return text
    kept = text[: limit - 50].rpartition("\n")[0] or text[: limit - 50]
    return f"{kept}\n[… {len(text) - len(kept):,} characters left out …]\n"


def fenced(text: str) -> str:
    """As data for a model. It is escaped, so that it cannot end its own fence."""
    inside = re.sub(r"(?i)<(?=\s*(?:/\s*)?data\b)", "&lt;", text)
    return f"<data>\n{inside}\n</data>"
