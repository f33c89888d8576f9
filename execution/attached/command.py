"""Starting such a command, and waiting for it. A retry starts it again.

It is started before toedac's other parts are imported, so this package imports little.
"""

import errno
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from toedac.execution.attached.inlet import Inlet
from toedac.execution.attached.outlets import Outlets
from toedac.execution.attached.signals import STOPS, Signals
from toedac.execution.processes.spool import Captured


class Exit(NamedTuple):
    code: int
    """Below 0, the signal that ended it."""
    output: Captured
    seconds: float
    stopped: bool
    """Whether it was told to stop, or its reader went away. That is no failure of its own."""


class AttachedCommand:
    def __init__(self, words: Sequence[str], signals: Signals, stdout: int = 1) -> None:
        self.words, self.signals, self._stdout = list(words), signals, stdout
        self.inlet = Inlet(words)
        self.last = Exit(0, Captured(), 0.0, stopped=False)
        self._child: subprocess.Popen[bytes] | None = None

    def start(self, instead: Sequence[str] = (), variables: Mapping[str, str] = {}) -> None:
        words, environment = list(instead or self.words), _environment() | dict(variables)
        self.inlet.offer()
        self._outlets, self._began = Outlets(self._stdout), time.monotonic()
        try:
            self._child = self._spawn(words, environment)
        except OSError as error:
            self._child = self._spawn(_refusal(words, error), environment)
        self._outlets.open()

    def wait(self) -> Exit:
        assert self._child
        code = self.signals.pass_on_to(self._child)
        seconds = round(time.monotonic() - self._began, 4)
        output, fault = self._outlets.close(self.signals.has_lasted)
        self.inlet.take_back()
        unread = fault is not None and fault.errno == errno.EPIPE
        if fault and not unread:  # The command's own write would have failed.
            with suppress(OSError):
                os.write(2, f"toedac: cannot pass the output on: {fault.strerror}\n".encode())
            code = code or 1
        told = self.signals.stop or fault or -code in (*STOPS, signal.SIGPIPE)
        self.last = Exit(code, output, seconds, stopped=bool(code and told))
        self.signals.stop = None  # The command has had it, and has answered in its own way.
        return self.last

    def terminate(self) -> None:
        self.signals.receive(signal.SIGTERM)

    def _spawn(self, words: list[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        out, err = self._outlets.ends
        try:
            # It keeps the descriptors that toedac was given, such as those of make's job server.
            return subprocess.Popen(words, stdout=out, stderr=err, env=environment, close_fds=False)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no #! line, which shells run themselves.
            return self._spawn(["/bin/sh", "-c", '"$@"', "sh", *words], environment)


def _refusal(words: list[str], error: OSError) -> list[str]:
    """A process that fails as a shell would, so that it is diagnosed like any other."""
    program, missing = words[0], isinstance(error, FileNotFoundError)
    why = "command not found" if missing and "/" not in program else error.strerror
    lines = [f"exec: {program}: {why}"]
    if missing and (" " in program or "=" in program):
        line = shlex.quote(" ".join(words))
        lines.append(f"toedac: no shell reads the command; for one, write: sh -c {line}")
    script = f'printf "%s\\n" "$@" >&2; exit {127 if missing else 126}'
    return ["/bin/sh", "-c", script, "sh", *lines]


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    # Under the C locale, Python sets this for itself.
    if sys.flags.utf8_mode and not environment.keys() & {"PYTHONUTF8", "LC_ALL"}:
        environment.pop("LC_CTYPE", None)
        with suppress(OSError):
            for given in os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0"):
                if given.startswith("LC_CTYPE="):
                    environment["LC_CTYPE"] = given.partition("=")[2]
    return environment
