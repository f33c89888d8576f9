"""Standard streams that cannot fail, so that no work is cut short because nobody reads about it."""

import errno
import os
import select
import sys
from contextlib import suppress
from io import BufferedWriter, FileIO, TextIOWrapper
from typing import Any, ClassVar, TextIO

_READER_GONE = (errno.EPIPE, errno.ECONNRESET)


class _Descriptor(FileIO):
    """What cannot be written is dropped."""

    def write(self, data: Any) -> int:
        try:
            while (written := super().write(data)) is None:  # Its reader made it non-blocking.
                select.select([], [self], [])
        except OSError as error:
            self.failed(error)
            return len(data)
        return written

    def failed(self, error: OSError) -> None:
        pass


class _Stdout(_Descriptor):
    fault: ClassVar[OSError | None] = None

    def failed(self, error: OSError) -> None:
        if _Stdout.fault is None:
            _Stdout.fault = error
            if output_is_lost():
                with suppress(OSError):
                    os.write(2, f"toedac: cannot write the output: {error.strerror}\n".encode())


def _like(stream: TextIO | None, raw: FileIO) -> TextIO:
    eager = getattr(stream, "line_buffering", False) or getattr(stream, "write_through", False)
    encoding = stream.encoding if stream else None
    return TextIOWrapper(BufferedWriter(raw), encoding, "backslashreplace", line_buffering=eager)


def guard_streams() -> None:
    # A closed one is filled, or the next file to be opened would become it. The command of `exec`
    # finds 0 and 1 still closed.
    for standard in range(3):
        try:
            os.fstat(standard)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), standard == 2)
    sys.stdout = _like(sys.stdout, _Stdout(1, "w", closefd=False))
    sys.stderr = _like(sys.stderr, _Descriptor(2, "w", closefd=False))


def reserve_stdout() -> TextIO:
    """From now on only the returned stream reaches standard output.

    A thread that a `call` action has left behind writes to standard error instead.
    """
    reserved = _like(sys.stdout, _Stdout(os.dup(1), "w"))
    os.dup2(2, 1)
    return reserved


def flush_or_leave() -> None:
    """For a command that only reads, and might go on for ever."""
    sys.stdout.flush()
    if _Stdout.fault:
        sys.exit(0)


def output_is_lost() -> bool:
    """As on a full disk. A reader that has left, like `head`, has had what it wanted."""
    return _Stdout.fault is not None and _Stdout.fault.errno not in _READER_GONE
