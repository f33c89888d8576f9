"""A process for each session, forked from one that has done the imports and nothing else.

Not multiprocessing's fork server: that imports everything a second time, with the current folder
on its path, and a SIGTERM to the worker's process group would end it.
"""

import asyncio
import gc
import json
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from toedac.domain.errors import Unavailable

Message = dict[str, Any]
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class SpawnerGone(Unavailable):
    """No more runners can be started."""


class WorkerPipe:
    """A runner's end of the connection to its worker."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self.on_recall: Callable[[], None] = lambda: None
        self.recalled = False

    def send(self, **message: object) -> None:
        with self._lock, suppress(OSError):
            self._connection.sendall(json.dumps(message).encode() + b"\n")


class Runner:
    """A worker's end of it."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def receive(self) -> Message | None:
        """None once the process is gone."""
        with suppress(OSError, ValueError):
            return dict(json.loads(await self._reader.readline()))
        return None

    def recall(self) -> None:
        self._writer.write(b"\n")

    def close(self) -> None:
        self._writer.close()


class Spawner:
    def __init__(self, work: Callable[[Message, WorkerPipe], None]) -> None:
        """Must be made while this process has no other thread and no open connection."""
        self._control, theirs = socket.socketpair()
        sys.stdout.flush()
        gc.freeze()  # A collection would copy every page that the processes share.
        self._pid = os.fork()
        if not self._pid:
            self._control.close()
            _exit_after(lambda: _serve(theirs, work))
        theirs.close()

    async def start(self, order: Message) -> Runner:
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except OSError:
                ours.close()
                raise SpawnerGone(
                    f"process {self._pid}, which starts this worker's runners, was killed; "
                    "start the worker again"
                ) from None
        reader, writer = await asyncio.open_connection(sock=ours, limit=2**22)
        writer.write(json.dumps(order).encode() + b"\n")
        return Runner(reader, writer)

    def close(self) -> None:
        self._control.close()


def _serve(control: socket.socket, work: Callable[[Message, WorkerPipe], None]) -> None:
    for number in STOP_SIGNALS:  # These are for the worker. Commands would inherit SIG_IGN.
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection, suppress(OSError):
            if not os.fork():
                control.close()
                _exit_after(lambda: _attend(connection, work))


def _attend(connection: socket.socket, work: Callable[[Message, WorkerPipe], None]) -> None:
    """Returns when the worker is gone, which ends the runner like any crash."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    connection.set_inheritable(False)
    # The child of a `call` must not keep the worker from noticing this process's death.
    os.register_at_fork(after_in_child=connection.close)
    line = WorkerPipe(connection)
    with suppress(OSError), open(connection.fileno(), "rb", closefd=False) as messages:
        if order := messages.readline():
            job = partial(work, json.loads(order), line)
            threading.Thread(target=_exit_after, args=[job], name="toedac-session").start()
        for _ in messages:
            line.recalled = True
            line.on_recall()


def _exit_after(function: Callable[[], None]) -> NoReturn:
    try:
        function()
    except BaseException:  # noqa: BLE001  It must not unwind into the worker's own code.
        traceback.print_exc()
    finally:
        os._exit(0)
