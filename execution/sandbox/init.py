"""Process 1 of the sandbox, which starts commands and opens files for the runner.

It runs as a script and needs only the standard library. It ends when the runner's end of the
control socket closes, and the kernel then kills everything else inside.

An order comes with a file that holds its arguments, and a channel of its own for the replies.
"""

import ctypes
import json
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 2.0
_PR_SET_DUMPABLE = 4


class Init:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._running: dict[int, tuple[subprocess.Popen[bytes], socket.socket]] = {}

    def serve(self) -> None:
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._control.send(b"ready")
        while True:
            ready, _, _ = select.select([self._control.fileno(), woken], [], [])
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if self._control.fileno() in ready and not self._obey():
                return

    def _obey(self) -> bool:
        order, files, _, _ = socket.recv_fds(self._control, 16, 5)
        if order == b"stop":
            self._stop()
        if not files:
            return False
        request, channel, streams = files[0], socket.socket(fileno=files[1]), files[2:]
        try:
            arguments = marshal.loads(os.pread(request, os.fstat(request).st_size, 0))
            if order == b"spawn":
                self._spawn(channel, streams, *arguments)
            else:
                _open(channel, *arguments)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            with channel:
                _reply(channel, error=getattr(error, "errno", None), message=str(error)[:1000])
        finally:
            for file in (request, *streams):
                os.close(file)
        return True

    def _spawn(
        self,
        channel: socket.socket,
        streams: list[int],
        arguments: list[bytes],
        folder: bytes,
        environment: dict[bytes, bytes],
    ) -> None:
        child = subprocess.Popen(
            arguments,
            cwd=os.fsdecode(folder),
            env=environment,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
            # The kernel tells the runner who sent this, by the id that it has outside.
            preexec_fn=lambda: _reply(channel, forked=True),
        )
        self._running[child.pid] = child, channel
        _reply(channel, started=True)

    def _reap(self) -> bool:
        """Whether any process is left."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._running:
                    child, channel = self._running.pop(ended[0])
                    child.returncode = os.waitstatus_to_exitcode(ended[1])
                    with channel:
                        _reply(channel, code=child.returncode)
            return True
        return False

    def _stop(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while self._reap() and time.monotonic() < deadline:
            time.sleep(0.01)


def _open(channel: socket.socket, path: bytes, flags: int) -> None:
    file = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
    with channel, suppress(OSError):
        socket.send_fds(channel, [b"{}"], [file])
    os.close(file)


def _reply(channel: socket.socket, **fields: object) -> None:
    with suppress(OSError):  # The runner may have lost interest.
        channel.send(json.dumps(fields).encode())


def main() -> None:
    if os.getpid() != 1:  # Anywhere else, stopping would signal all of the user's processes.
        sys.exit("it was given no process namespace of its own")
    # Commands run as the same user. Now they can neither trace this process nor take its files,
    # and process 1 gets no signal from them that it has no handler for.
    if ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("it cannot protect its first process")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Init(socket.socket(fileno=0)).serve()


if __name__ == "__main__":
    main()
