"""The process that reads commands' output into size-capped files.

It is apart from the runner so that a server which logs survives the runner's exit, and so that
the output of a command survives the runner's crash. It runs as a script and needs only the
standard library. It ends once the runner and every writer are gone.

For a log at PATH, the start is in PATH.0 and the two latest pieces are in PATH.<n>. What a
full disk does not take stays in memory, and the runner gets it with its next reply.
"""

import array
import fcntl
import json
import marshal
import os
import selectors
import socket
import sys
import termios
from contextlib import suppress
from io import FileIO

PIECE = 512 * 1024
Reply = tuple[bool, dict[int, bytearray]]
"""Whether the needle was found, and what is not in the files."""


class Capture:
    def __init__(self, pipe: int, path: str, needle: bytes) -> None:
        self.pipe: int | None = pipe
        self.path: str | None = path
        self.found = False
        self.unwritten: dict[int, bytearray] = {}
        """The end of each piece whose file could not take it."""
        self._needle, self._carry = needle, b""
        self._size = 0
        self._file: FileIO | None = None

    def read(self, limit: int = 1 << 16) -> int | None:
        """How many bytes came; None at the end of the output."""
        try:
            data = os.read(self.pipe, limit) if self.pipe is not None else b""
        except BlockingIOError:
            return 0
        if self._needle and not self.found:
            window = self._carry + data
            self.found, self._carry = self._needle in window, window[-len(self._needle) :]
        self._keep(data)
        return len(data) or None

    def drain(self) -> None:
        """Read what is in the pipe now, and no more: a background child may write for ever."""
        waiting = array.array("i", [0])
        if self.pipe is not None:
            fcntl.ioctl(self.pipe, termios.FIONREAD, waiting)
        while waiting[0] > 0 and (count := self.read(waiting[0])):
            waiting[0] -= count

    def _keep(self, data: bytes) -> None:
        while data and self.path:
            number, used = divmod(self._size, PIECE)
            if not used:
                self.close_file()
            kept = self._write(number, data[: PIECE - used])
            if not used and number > 2:
                self.unwritten.pop(number - 2, None)
                with suppress(OSError):
                    os.unlink(f"{self.path}.{number - 2}")  # noqa: PTH108
            self._size, data = self._size + kept, data[kept:]

    def _write(self, number: int, data: bytes) -> int:
        if number not in self.unwritten:
            with suppress(OSError):
                self._file = self._file or FileIO(f"{self.path}.{number}", "a")
                return self._file.write(data)
        self.unwritten.setdefault(number, bytearray()).extend(data)
        return len(data)

    def close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


class Keeper:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._captures: dict[str, Capture] = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(control, selectors.EVENT_READ)

    def serve(self) -> None:
        while self._selector.get_map():
            for key, _ in self._selector.select():
                if key.data is None:
                    self._obey()
                elif key.data.read() is None:
                    self._selector.unregister(key.fd)
                    os.close(key.fd)
                    key.data.pipe = None
                    key.data.close_file()

    def _obey(self) -> None:
        try:
            line, pipes, _, _ = socket.recv_fds(self._control, 1 << 16, 1)
            while line and not line.endswith(b"\n") and (more := self._control.recv(1 << 16)):
                line += more
            order, path, needle = json.loads(line)
            reply = marshal.dumps(self._carry_out(order, path, needle, pipes))
            self._control.sendall(len(reply).to_bytes(4) + reply)
        except (OSError, ValueError):
            self._selector.unregister(self._control)

    def _carry_out(self, order: str, path: str, needle: str, pipes: list[int]) -> Reply:
        if order == "open":
            os.set_blocking(pipes[0], False)
            self._captures[path] = Capture(pipes[0], path, needle.encode(errors="replace"))
            self._selector.register(pipes[0], selectors.EVENT_READ, self._captures[path])
        elif order == "sync" and path in self._captures:
            self._captures[path].drain()
            return self._captures[path].found, self._captures[path].unwritten
        elif capture := self._captures.pop(path, None):
            capture.path = None
            capture.close_file()
        return False, {}


if __name__ == "__main__" and not os.fork():
    Keeper(socket.socket(fileno=int(sys.argv[1]))).serve()
