"""The runner's end of one order to the sandbox, and a process that was started by one."""

import json
import select
import signal
import socket
import struct
import subprocess
import threading
import weakref
from typing import IO, Any, NamedTuple

from toedac.domain.errors import Unavailable

ENDED = "the sandbox has ended; resume the task to start a new one"
_SENDER = struct.Struct("iII")
_FILE = struct.Struct("i")


class SandboxReply(NamedTuple):
    fields: dict[str, Any]
    sender: int
    file: int


class Channel:
    def __init__(self, ours: socket.socket) -> None:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket = ours
        self.close = weakref.finalize(self, ours.close)

    def ready(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def receive(self) -> SandboxReply:
        """Raises what went wrong inside."""
        room = socket.CMSG_SPACE(_SENDER.size) + socket.CMSG_SPACE(_FILE.size)
        message, extras, _, _ = self._socket.recvmsg(1 << 16, room, socket.MSG_CMSG_CLOEXEC)
        if not message:
            raise Unavailable(ENDED)
        fields, found = json.loads(message), {kind: data for _, kind, data in extras}
        if "error" in fields:
            raise OSError(fields["message"]) if fields["error"] else ValueError(fields["message"])
        file = _FILE.unpack(found[socket.SCM_RIGHTS])[0] if socket.SCM_RIGHTS in found else -1
        return SandboxReply(fields, _SENDER.unpack(found[socket.SCM_CREDENTIALS])[0], file)


class SandboxedProcess:
    """A process in the sandbox, with as much of ``Popen``'s interface as a command needs."""

    def __init__(self, channel: Channel, stdin: IO[bytes]) -> None:
        self.pid = channel.receive().sender
        channel.receive()  # Says whether the program could be run.
        self.stdin: IO[bytes] | None = stdin
        self._code: int | None = None
        self._channel, self._lock = channel, threading.Lock()

    def poll(self) -> int | None:
        return self._collect(0)

    def wait(self, timeout: float) -> int:
        if (code := self._collect(timeout)) is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return code

    def _collect(self, seconds: float) -> int | None:
        if not self._lock.acquire(timeout=seconds):
            return self._code
        try:
            if self._code is None and self._channel.ready(seconds):
                try:
                    self._code = self._channel.receive().fields["code"]
                except Unavailable:
                    self._code = -signal.SIGKILL.value
                self._channel.close()
            return self._code
        finally:
            self._lock.release()
