"""Passing a command's output on as it comes, byte for byte, and keeping its head and tail."""

import errno
import os
import select
import subprocess
import threading
from collections.abc import Callable

from toedac.execution.attached.terminal import StandIn
from toedac.execution.processes.keeper import PIECE
from toedac.execution.processes.spool import Captured

_GLANCE_SECONDS = 0.05
_MOST_BUFFERED = 2**20


class Outlets:
    """Standard output and error. If they lead to one place they share a way, to stay in order."""

    def __init__(self, stdout: int) -> None:
        self._head, self._tail, self._size = b"", bytearray(), 0
        self._keeping = threading.Lock()
        # If standard output was closed, it is closed for the command too.
        out = _Way(stdout, self._keep) if os.get_inheritable(stdout) else None
        err = out if out and os.path.sameopenfile(stdout, 2) else _Way(2, self._keep)
        self._ways = list(dict.fromkeys(filter(None, (out, err))))
        self.ends = out.end if out else None, err.end

    def open(self) -> None:
        """Once the command has its ends."""
        for way in self._ways:
            os.close(way.end)
            way.start()

    def close(self, give_up: Callable[[], bool]) -> tuple[Captured, OSError | None]:
        """Once it has exited. With the output comes the error, if some could not be passed on."""
        for way in self._ways:
            way.over = True
        for way in self._ways:
            while way.is_alive() and not give_up():
                way.join(_GLANCE_SECONDS)
        fault = next((way.fault for way in self._ways if way.fault), None)
        with self._keeping:
            if self._size <= 2 * PIECE:
                return Captured.of(self._head + self._tail), fault
            return Captured(self._head, bytes(self._tail[-PIECE:]), self._size), fault

    def _keep(self, chunk: bytes) -> None:
        with self._keeping:
            room = PIECE - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            del self._tail[:-PIECE]
            self._size += len(chunk)


class _Way(threading.Thread):
    def __init__(self, target: int, keep: Callable[[bytes], None]) -> None:
        super().__init__(daemon=True)
        self._to, self._keep = target, keep
        self._terminal = StandIn(target) if os.isatty(target) else None
        self._source, self.end = self._terminal.ends if self._terminal else os.pipe()
        self.over = False
        self.fault: OSError | None = None

    def run(self) -> None:
        try:
            if not self._relay():
                self._hand_over()
        except OSError as error:  # The command's next write then fails, as it would have.
            self.fault = error
        finally:
            if self._terminal:
                self._terminal.close()
            os.close(self._source)

    def _relay(self) -> bool:
        """False if something that the command left in the background may still write."""
        left = _MOST_BUFFERED
        while left > 0:
            over = self.over
            keys = self._terminal.keyboard() if self._terminal and not over else []
            ready = select.select([self._source, *keys], [], [], 0 if over else _GLANCE_SECONDS)[0]
            if self._terminal:
                self._terminal.follow()
            if self._source in ready:
                if not (chunk := self._read()):
                    return True
                self._keep(chunk)
                self._write(chunk)
                left -= len(chunk) * over
            elif over:
                break
        return False

    def _read(self) -> bytes:
        try:
            return os.read(self._source, 2**16)
        except OSError as error:
            if error.errno != errno.EIO:  # That is how a terminal says that it was closed.
                raise
            return b""

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                chunk = chunk[os.write(self._to, chunk) :]
            except BlockingIOError:
                select.select([], [self._to], [])

    def _hand_over(self) -> None:
        subprocess.Popen(
            ["/bin/cat"],
            stdin=self._source,
            stdout=self._to,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
