"""A terminal for a command's output, so that it keeps its colours while toedac reads along.

The real one stays the command's input and its /dev/tty. So keys, passwords, Ctrl-C and Ctrl-Z
never pass through toedac. Only editors and pagers ask more of the terminal that they write to.
"""

import os
import signal
import termios
from contextlib import suppress
from typing import Any

_OUTPUT_MODES = 1


class StandIn:
    def __init__(self, real: int) -> None:
        self._real, self.ends = real, os.openpty()
        self._ours, self._name = self.ends[0], os.ttyname(self.ends[1])
        self._original = termios.tcgetattr(real)
        raw = [*self._original]
        raw[_OUTPUT_MODES] &= ~termios.OPOST  # The real one turns line feeds into new lines.
        termios.tcsetattr(self._ours, termios.TCSANOW, raw)
        self._modes, self._size = termios.tcgetattr(self._ours), termios.tcgetwinsize(real)
        termios.tcsetwinsize(self._ours, self._size)
        self._keys = -1

    def keyboard(self) -> list[int]:
        """What to wait on, if a program such as `less` waits for a key from the stand-in."""
        if not self._is_read():
            return []
        with suppress(OSError):
            self._keys = self._keys if self._keys >= 0 else _opened("/dev/tty")
            return [self._keys]
        return []

    def follow(self) -> None:
        """Carry the size and any wanted keys inwards, and the modes outwards."""
        with suppress(OSError, termios.error):  # It has hung up, or no key was pressed.
            if (size := termios.tcgetwinsize(self._real)) != self._size:
                termios.tcsetwinsize(self._ours, size)
                self._size = size
                os.killpg(0, signal.SIGWINCH)  # The real signal may have come too early.
            if (modes := termios.tcgetattr(self._ours)) != self._modes:
                self._modes = modes
                self._set([*modes])
            if self._keys >= 0 and self._is_read():
                os.write(self._ours, os.read(self._keys, 1024))

    def close(self) -> None:
        self.follow()
        if self._keys >= 0:
            os.close(self._keys)

    def _set(self, modes: list[Any]) -> None:
        modes[_OUTPUT_MODES] |= self._original[_OUTPUT_MODES] & termios.OPOST
        termios.tcsetattr(self._real, termios.TCSADRAIN, modes)

    def _is_read(self) -> bool:
        """On Linux, to read nothing from a terminal would block only behind another reader."""
        with suppress(OSError), open(self._name, "rb", 0, opener=_opened) as theirs:
            try:
                os.read(theirs.fileno(), 0)
            except BlockingIOError:
                return True
        return False


def _opened(path: str, flags: int = os.O_RDONLY) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
