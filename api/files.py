"""Reading and writing the files that a user names."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from toedac.domain.errors import BadInput, Refused
from toedac.execution.documents.document import decode
from toedac.execution.documents.nodes import Unparsable
from toedac.storage.disks import needing_space, write_whole

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Any bytes decode as either, so each is only assumed for text that has its typical shape.
_CODE_PAGES = {
    "GBK": re.compile(rb"(?=(?s:.*?)[\xa1-\xfe]{4})(?:[\x00-\x7f]|[\xa1-\xf7][\xa1-\xfe])*+"),
    "Windows-1252": re.compile(rb"(?:[\x80-\xff]{0,3}(?:[\x00-\x7f]++|\Z))*+"),
}


def read_text(path: Path) -> str:
    """Unicode, with plain line ends. The path - is standard input."""
    try:
        return decode(_read(path))
    except Unparsable as error:
        raise BadInput(f"{path}:{error.line}: {error}") from None


def _read(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def read_table(path: Path, encoding: str | None, notice: Callable[[str], None]) -> str:
    """The same, of a file that a spreadsheet may have saved in a local code page."""
    content = _read(path)
    if content.startswith(_WORKBOOKS):
        raise BadInput(f"{path}: is a workbook or an archive; save the sheet as CSV")
    try:
        return decode(content.decode(encoding).encode() if encoding else content)
    except LookupError:
        raise BadInput(f'"{encoding}" is not an encoding') from None
    except UnicodeError:
        raise BadInput(f"{path}: is not valid {encoding}") from None
    except Unparsable as error:
        if (text := _in_code_page(path, content, notice)) is None:
            raise BadInput(f"{path}:{error.line}: {error}, or give --encoding") from None
        return decode(text.encode())


def _in_code_page(path: Path, content: bytes, notice: Callable[[str], None]) -> str | None:
    # UTF-8 with a few damaged bytes is no code page, and neither is damaged UTF-16.
    readable = content.decode(errors="replace")
    damaged = readable.count("\ufffd")
    if b"\0" in content or len(re.findall(r"[^\0-\x7f]", readable)) - damaged > damaged:
        return None
    for encoding, shape in _CODE_PAGES.items():
        if shape.fullmatch(content):
            with suppress(UnicodeError):
                text = content.decode(encoding)
                notice(f"{path} is not UTF-8, and is read as {encoding}; --encoding names another")
                return text
    return None


def save(path: Path, content: bytes, holds: str) -> None:
    try:
        write_whole(path, content, holds)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def write_example(folder: Path) -> Path:
    path = folder / "task.yaml"
    try:
        with needing_space(folder, "the example"):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
            _create(path, (files("toedac") / "example.yaml").read_bytes())
    except FileExistsError as error:
        raise Refused(f"{error.filename} exists already; name another folder") from None
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path


def _create(path: Path, content: bytes) -> None:
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except OSError:
        path.unlink()
        raise
