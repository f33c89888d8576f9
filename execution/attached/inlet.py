"""Whether a command's input can be given again. toedac reads none of it, so it takes none away."""

import fcntl
import os
import re
import select
import signal
import stat
import sys
import termios
from collections.abc import Sequence
from contextlib import suppress

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(?!0\b)\d+")


class Inlet:
    def __init__(self, words: Sequence[str]) -> None:
        mode = os.fstat(0).st_mode
        self.used_up = any(map(_DESCRIPTOR.search, words))
        """True for good once a pipe has been read from. An argument such as <(…) is one too."""
        self._place = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._flows = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self._is_socket, self._offered = stat.S_ISSOCK(mode), False
        self._waiting, self._listening = 0, False

    def offer(self) -> None:
        if self._offered and self._place is not None:
            os.lseek(0, self._place, os.SEEK_SET)
        self._offered = True
        if self._flows and not _has_ended():
            self._listen()
        self._waiting = _waiting() if self._flows else 0

    def take_back(self) -> None:
        self._stop_listening()
        self.used_up |= self._flows and _waiting() != self._waiting

    def _listen(self) -> None:
        """What is written and read at once leaves no trace in a pipe, but it does send a signal."""
        self.used_up |= self._is_socket  # That sends none while a reader waits.

        def written(*_: object) -> None:
            self.used_up = True
            self._stop_listening()

        signal.signal(signal.SIGIO, written)
        self._listening = True
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)

    def _stop_listening(self) -> None:
        if self._listening:
            self._listening = False
            # Another `exec` on the same pipe, as under `make -j`, may have taken the signal over.
            if fcntl.fcntl(0, fcntl.F_GETOWN) == os.getpid():
                fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) & ~os.O_ASYNC)
            else:
                self.used_up = True


def _waiting() -> int:
    with suppress(OSError):
        return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder)
    return 0


def _has_ended() -> bool:
    """Whether nothing more can be written."""
    poll = select.poll()
    poll.register(0, select.POLLIN)
    return any(events & select.POLLHUP or not _waiting() for _, events in poll.poll(0))
