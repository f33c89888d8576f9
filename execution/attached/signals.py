"""Giving a command each signal that was meant for it, once.

It shares toedac's process group, so Ctrl-C and `timeout` reach it by themselves. Only a signal
that was sent to toedac alone is passed on. A third process in the group, the witness, tells which
it was by dying or not. If toedac is killed outright, the witness kills the command.
"""

import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PASSED = (*STOPS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_WITNESS = 'trap exit INT TERM HUP QUIT USR1 USR2 ALRM; read -r _ || kill -KILL "$0"'
_WITNESS_SECONDS, _PATIENCE = 0.1, 2.0


class Signals:
    """From its making to the end of the process. What was ignored, as under nohup, stays so."""

    def __init__(self) -> None:
        self.stop: int | None = None
        """The latest signal to stop that no command has answered."""
        self._first = time.monotonic()
        self._told: Callable[[], None] = lambda: None
        self._news: SimpleQueue[int | None] = SimpleQueue()
        for number in _PASSED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda number, _: self.receive(number))

    def receive(self, number: int) -> None:
        self._news.put(number)
        if number in STOPS:
            self._first = self._first if self.stop else time.monotonic()
            self.stop = number
            self._told()

    def has_lasted(self) -> bool:
        """Whether a signal to stop has waited too long for toedac to tidy up."""
        return self.stop is not None and time.monotonic() - self._first > _PATIENCE

    @contextmanager
    def telling(self, told: Callable[[], None]) -> Iterator[None]:
        """Meanwhile a signal to stop calls that, in the main thread."""
        before, self._told = self._told, told
        try:
            if self.stop:
                told()
            yield
        finally:
            self._told = before

    def pass_on_to(self, child: subprocess.Popen[bytes]) -> int:
        """Until it has exited. Returns its code."""

        def reap() -> None:
            child.wait()
            self._news.put(None)

        witness, heard = _witness(child.pid), 0.0
        threading.Thread(target=reap, daemon=True).start()
        while (number := self._next()) is not None:
            if time.monotonic() - heard < _WITNESS_SECONDS / 2:
                continue  # `timeout` signals toedac, and then the group.
            try:
                witness.wait(_WITNESS_SECONDS)
            except subprocess.TimeoutExpired:
                child.send_signal(number)
            else:
                witness.communicate()
                heard = time.monotonic()
                witness = _witness(child.pid)
        with witness:
            witness.kill()
        self._first = time.monotonic()
        return child.wait()

    def _next(self) -> int | None:
        while True:
            with suppress(Empty):  # Another thread may have been the one to get a signal.
                return self._news.get(timeout=0.2)


def _witness(pid: int) -> subprocess.Popen[bytes]:
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", _WITNESS, str(pid)], stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere
    )
