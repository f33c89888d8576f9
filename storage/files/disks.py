"""Telling a full disk from other faults, and naming it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toedac.domain.errors import Unavailable

_ERRORS = (errno.ENOSPC, errno.EDQUOT)
GO_ON = "then repeat the command, or go on with `toedac resume` if a task had started"


class DiskFull(Unavailable):
    """Something could not be written for lack of space."""


def disk_full(folder: Path, holds: str, cause: str = "") -> DiskFull:
    place = _nearest(folder).resolve()
    disk = next(path for path in (place, *place.parents) if os.path.ismount(path))
    return DiskFull(
        f"the disk at {disk} is full, and it holds {holds} ({folder}); "
        f"free some space there, {GO_ON}" + f"\ncause: {cause}" * bool(cause)
    )


def says_full(message: str) -> bool:
    return any(os.strerror(number) in message for number in _ERRORS)


def has_room(folder: Path, size: int) -> bool:
    """For an account other than root, whose reserve is best left alone."""
    disk = os.statvfs(_nearest(folder))
    # A file system that sets no limit reports a total of zero.
    bytes_left = not disk.f_blocks or disk.f_bavail * disk.f_frsize >= size
    return bytes_left and (not disk.f_files or disk.f_favail > 4)


@contextmanager
def needing_space(folder: Path, holds: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _ERRORS or (error.errno is None and says_full(str(error))):
            raise disk_full(folder, holds) from error
        raise


def _nearest(folder: Path) -> Path:
    folder = folder.absolute()
    return next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
