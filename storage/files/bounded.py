"""Reading a file that may be huge or endless, and how much of each kind is read."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from toedac.domain.errors import BadInput

_MB = 2**20


class TooLarge(BadInput):
    pass


class SizeLimit(NamedTuple):
    most: int
    of: str

    def exceeded(self, name: object, size: int | None = None) -> TooLarge:
        known = "" if size is None else f"{size:,} bytes, "
        limit = f"the limit of {self.most // _MB:,} MB for {self.of}"
        return TooLarge(f"{name} is {known}larger than {limit}")


DOCUMENT = SizeLimit(4 * _MB, "a task or settings file")
EXPERIENCE = SizeLimit(512 * _MB, "a file of experience")
QUESTIONS = SizeLimit(256 * _MB, "a batch of questions")
HOOK_EVENT = SizeLimit(64 * _MB, "a hook's event")
REPORT = SizeLimit(256 * _MB, "a report")
IGNORE_FILE = SizeLimit(4 * _MB, "an ignore file")
EVENT_LINE = SizeLimit(_MB, "an event")
# PostgreSQL holds no larger value and writes no longer row, so toedac's own files are within these.
EXPORTED_FILE = SizeLimit(1024 * _MB, "a file of an export")
BACKUP_LINE = SizeLimit(1024 * _MB, "a row of a backup")


def require_within(file: IO[bytes], name: object, limit: SizeLimit) -> None:
    found = os.fstat(file.fileno())
    if stat.S_ISREG(found.st_mode) and found.st_size > limit.most:
        raise limit.exceeded(name, found.st_size)


def read_whole(file: IO[bytes], name: object, limit: SizeLimit) -> bytes:
    """A regular file is refused unread; a pipe or a device, as soon as it has given too much."""
    require_within(file, name, limit)
    pieces, size = [], 0
    while piece := file.read(_MB):
        if (size := size + len(piece)) > limit.most:
            raise limit.exceeded(name)
        pieces.append(piece)
    return b"".join(pieces)


def read_path(path: Path, limit: SizeLimit) -> bytes:
    try:
        with path.open("rb") as file:
            return read_whole(file, path, limit)
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', error)}") from None


def read_lines(file: IO[bytes], name: object, limit: SizeLimit) -> Iterator[bytes]:
    """Any number of them, with their ends. The limit is for each."""
    for number, line in enumerate(iter(lambda: file.readline(limit.most + 1), b""), 1):
        if len(line) > limit.most:
            raise limit.exceeded(f"line {number} of {name}")
        yield line
