"""Reading and writing the files that a user names."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import cast

from toedac.domain.errors import BadInput, Refused
from toedac.execution.documents.nodes import Unparsable
from toedac.execution.documents.source import as_typed, document_text
from toedac.storage.files.bounded import (
    DOCUMENT,
    EXPERIENCE,
    HOOK_EVENT,
    QUESTIONS,
    read_path,
    read_whole,
)
from toedac.storage.files.decoding import decode, is_charset, readings, unicode_form
from toedac.storage.files.decoding import readable as readable  # Doors may not import storage.
from toedac.storage.files.disks import needing_space
from toedac.storage.files.drafts import write_whole

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EXPORT = re.compile(
    rb'\{"id": "[^"]+", "source": "|\xef\xbb\xbftarget,error,fix,[\w,]+,id,source,trusted,'
)


def read_task_file(path: Path) -> bytes:
    return read_path(path, DOCUMENT)


def read_hook_event() -> str:
    return decode(read_whole(sys.stdin.buffer, "standard input", HOOK_EVENT), "utf-8")


def read_questions(path: Path) -> str:
    """JSON Lines, with plain line ends."""
    with _reading(path) as file:
        return document_text(read_whole(file, path, QUESTIONS))


def read_experience(path: Path, encoding: str | None, notice: Callable[[str], None]) -> str:
    """A spreadsheet or a script may have saved it in a local code page."""
    if encoding and not is_charset(encoding):
        raise BadInput(f'"{encoding}" is not an encoding')
    with _reading(path, ", or give --encoding") as file:
        # What `experience export` wrote is read back whatever its size.
        content = file.read() if _EXPORT.match(file.peek()) else read_whole(file, path, EXPERIENCE)
        if content.startswith(_WORKBOOKS):
            raise BadInput(f"{path}: is a workbook or an archive; save the sheet as CSV")
        form = unicode_form(content)
        if declared := encoding or (form != "utf-8" and form):
            return document_text(content, declared)
        try:
            best = next(readings(content, errors="strict"))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise Unparsable(line, "its encoding is unknown; save the file as UTF-8") from None
    if not best.is_unicode:
        notice(f"{path} is not UTF-8, and is read as {best.charset}; --encoding names another")
    return as_typed(best.text)


@contextmanager
def _reading(path: Path, advice: str = "") -> Iterator[io.BufferedReader]:
    """The path - is standard input."""
    if str(path) == "-" and sys.stdin is None:
        raise BadInput("standard input is closed")
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield cast(io.BufferedReader, file)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except MemoryError:
        raise BadInput(f"{path}: does not fit in memory; split it") from None
    except Unparsable as error:
        raise BadInput(f"{path}:{error.line}: {error}{advice}") from None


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
