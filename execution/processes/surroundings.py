"""Giving this process, for one call, what a command has: a folder, variables and a log."""

import io
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from toedac.execution.processes.identity import MARKS
from toedac.execution.processes.keeper import PIECE
from toedac.execution.processes.spool import Captured


class Surroundings:
    """Whatever ``take_on`` has changed is put back at the end of the ``with`` block."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        """``environment`` is a copy of the process's own, which is slow to read."""
        self._environment = environment

    def __enter__(self) -> Self:
        self._log = TemporaryFile("a+b", buffering=0)
        self._streams = sys.stdout, sys.stderr
        self._descriptors: list[int] = []
        self._variables: list[str] = []
        self._folder = self._origin = ""
        return self

    def take_on(self, folder: Path, variables: Mapping[str, str], mark: str) -> None:
        self._origin = os.getcwd()  # noqa: PTH109
        os.chdir(folder)
        self._folder = str(folder)
        sys.path.insert(0, self._folder)

        marks = f"{self._environment.get(MARKS, '')} {mark}"
        for name, value in {**variables, MARKS: marks}.items():
            self._variables.append(name)
            os.environ[name] = value

        # By descriptor too, so that what the function's subprocesses print is kept and masked.
        self._descriptors = [os.dup(0), os.dup(1), os.dup(2)]
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(self._log.fileno(), 1)
        os.dup2(self._log.fileno(), 2)
        raw = io.FileIO(1, "w", closefd=False)
        text = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        sys.stdout = sys.stderr = text

    def printed(self) -> Captured:
        log = self._log.fileno()
        if (size := os.fstat(log).st_size) <= 2 * PIECE:
            return Captured(os.pread(log, size, 0) if size else b"", size=size)
        return Captured(os.pread(log, PIECE, 0), os.pread(log, PIECE, size - PIECE), size)

    def __exit__(self, *_: object) -> None:
        sys.stdout, sys.stderr = self._streams
        for descriptor, original in enumerate(self._descriptors):
            os.dup2(original, descriptor)
            os.close(original)
        self._log.close()
        for name in self._variables:
            if name in self._environment:
                os.environ[name] = self._environment[name]
            else:
                try:  # noqa: SIM105
                    del os.environ[name]
                except KeyError:
                    pass  # The function has removed it.
        if self._folder:
            if self._folder in sys.path:
                sys.path.remove(self._folder)
            os.chdir(self._origin)
