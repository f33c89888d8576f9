"""The runner's side of the output keeper."""

import json
import marshal
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toedac.domain.errors import Unavailable
from toedac.execution.processes.keeper import PIECE, Reply
from toedac.storage.files.disks import disk_full, has_room, needing_space
from toedac.storage.files.runtime import runtime_dir
from toedac.storage.ids import new_id

_ABANDONED_SECONDS = 7 * 86400
_ROOM = 64 * 1024
_HOLDS = "the output of commands"


@dataclass(frozen=True)
class Captured:
    """Output. If some is left out, that was between ``head`` and ``tail``."""

    head: bytes = b""
    tail: bytes = b""
    size: int = 0
    found: bool = False
    """Whether the text that was looked for came by, in the part left out too."""

    @classmethod
    def of(cls, content: bytes) -> "Captured":
        if len(content) <= 2 * PIECE:
            return cls(content, size=len(content))
        return cls(content[:PIECE], content[-PIECE:], len(content))

    @property
    def whole(self) -> bool:
        return not self.tail


class Spool:
    """Output waits here unmasked, so the folder is private and a log is deleted once stored."""

    def __init__(self) -> None:
        self._folder = runtime_dir("spool")
        self._control: socket.socket | None = None
        self._launcher: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._scratch: dict[str, Path] = {}
        self._receipts: dict[str, bytes] = {}

    def prepare(self) -> None:
        """Start the keeper now, so that the first command need not wait for it."""
        with self._lock, suppress(OSError):  # That command tries again.
            self._control = self._control or self._start_keeper()

    def path(self, name: str) -> Path:
        return self._folder / name

    def scratch(self, name: str, content: bytes, folder: Path | None = None) -> Path:
        """A new private file. It lasts until ``discard`` is given the name of the result."""
        ending = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[-100:]
        path = (folder or self._folder) / f"{new_id()}-{ending}"
        self._scratch[path.name] = path
        with needing_space(path.parent, _HOLDS):
            path.touch(0o600, exist_ok=False)
            path.write_bytes(content)
        return path

    def open(self, name: str, needle: str = "") -> int:
        """The writing end of a pipe, which the caller closes."""
        if not has_room(self._folder, _ROOM):
            raise disk_full(self._folder, _HOLDS)
        reading, writing = os.pipe()
        try:
            self._order("open", name, needle, [reading])
        finally:
            os.close(reading)
        return writing

    def read(self, name: str) -> Captured:
        found, unwritten = self._order("sync", name) if self._control else (False, {})
        for _ in range(100):
            with suppress(FileNotFoundError):  # A piece was replaced while it was read.
                return self._assemble(name, found, unwritten)
        return Captured()

    def since(self, name: str, offset: int) -> tuple[int, bytes]:
        """Where it starts, and what the files have from there on. They hold only the latest."""
        first, used = divmod(offset, PIECE)
        content = b""
        for number in sorted(n for n in self._pieces(name) if n >= first):
            if number * PIECE > offset + len(content):
                offset, content, used = number * PIECE, b"", 0
            with suppress(FileNotFoundError), self.path(f"{name}.{number}").open("rb") as file:
                file.seek(used)
                content += file.read()
            used = 0
        return offset, content

    def hold_receipt(self, name: str, content: bytes) -> None:
        """It is left for the next session if this one ends before the log is discarded."""
        self._receipts[name] = content

    def receipt(self, name: str) -> bytes | None:
        """On a full disk it may have been cut short, down to nothing."""
        with suppress(OSError):
            return self.path(f"{name}.receipt").read_bytes()
        return None

    def discard(self, name: str) -> None:
        self._receipts.pop(name, None)
        if scratch := self._scratch.pop(name, None):
            scratch.unlink(missing_ok=True)
            return
        if self._control:
            self._order("drop", name)
        for path in self._folder.glob(f"{name}.*"):
            path.unlink(missing_ok=True)

    def close(self) -> None:
        for name in list(self._scratch):
            self.discard(name)
        for name, content in self._receipts.items():
            with suppress(OSError):
                self.path(f"{name}.receipt").write_bytes(content)
        self._disconnect()

    def _disconnect(self) -> None:
        if self._control:
            self._control.close()
        self._control = None
        self._reap()

    def _reap(self) -> None:
        """The process that was started ends as soon as it has forked the keeper."""
        if self._launcher:
            self._launcher.wait()
        self._launcher = None

    def _pieces(self, name: str) -> list[int]:
        suffixes = (path.suffix[1:] for path in self._folder.glob(f"{name}.*"))
        return [int(suffix) for suffix in suffixes if suffix.isdigit()]

    def _assemble(self, name: str, found: bool, unwritten: dict[int, bytearray]) -> Captured:
        files = {n: self.path(f"{name}.{n}").read_bytes() for n in self._pieces(name)}
        numbers = sorted(files.keys() | unwritten.keys())
        pieces = [files.get(number, b"") + unwritten.get(number, b"") for number in numbers]
        if not numbers or numbers[-1] == len(numbers) - 1:
            return Captured(b"".join(pieces), size=sum(map(len, pieces)), found=found)
        size = numbers[-1] * PIECE + len(pieces[-1])
        return Captured(pieces[0], b"".join(pieces[1:])[-PIECE:], size, found)

    def _order(
        self, order: str, name: str, needle: str = "", pipes: list[int] | None = None
    ) -> Reply:
        line = json.dumps([order, str(self.path(name)), needle]).encode() + b"\n"
        with self._lock:
            for _ in range(2):  # Someone may have killed the keeper.
                with suppress(OSError, EOFError):
                    self._control = self._control or self._start_keeper()
                    sent = socket.send_fds(self._control, [line], pipes) if pipes else 0
                    self._control.sendall(line[sent:])
                    with self._control.makefile("rb") as stream:
                        reply: Reply = marshal.loads(stream.read(int.from_bytes(stream.read(4))))
                    self._reap()
                    return reply
                self._disconnect()
        raise Unavailable("cannot start the process that keeps commands' output")

    def _start_keeper(self) -> socket.socket:
        for path in self._folder.iterdir():
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()
        ours, theirs = socket.socketpair()
        script = str(Path(__file__).with_name("keeper.py"))
        with theirs:
            self._launcher = subprocess.Popen(
                [sys.executable, "-I", "-S", script, str(theirs.fileno())],
                cwd="/",
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        return ours
