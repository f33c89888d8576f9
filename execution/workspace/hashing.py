"""What is found of one file, and how to tell without reading it that it is still the same."""

import hashlib
import os
import stat
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

SETTLED_NS = 2 * 10**9
"""A file that is younger could change again within the same tick of its file system's clock."""
_PIECE = 2**20

Stamp = tuple[int, ...]
stamp_of: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_ctime_ns",  # Unlike the next, a program cannot put it back.
    "st_mtime_ns",
    "st_ino",
    "st_size",
    "st_mode",
)
SIZE, MODE = 3, 4
UNKNOWN: Stamp = (0, 0, 0, 0, 0)
"""For a file that cannot be looked at."""


class FoundFile(NamedTuple):
    path: str
    hash: str
    ignored: bool
    size: int = 0
    mode: int = 0
    link: str | None = None
    stamp: Stamp | None = None
    """None unless the content was hashed."""
    settled: bool = False
    """Whether the file has that hash for as long as it has that stamp."""


def hash_of(file: Path, size: int, heed: Callable[[], None]) -> str:
    """It ends even if the file keeps growing, or a pipe has taken its place."""
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(f"{file} is no longer a regular file")
        digest, left = hashlib.sha256(), size + 1
        while left and (piece := os.read(descriptor, min(left, _PIECE))):
            heed()
            digest.update(piece)
            left -= len(piece)
        return digest.hexdigest()
    finally:
        os.close(descriptor)
