"""Which tasks' commands this process descends from."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from toedac.domain.work import Process
from toedac.execution.processes.identity import MARKS, is_alive, this_host

_TASK = "task:"


class Ancestry(NamedTuple):
    tasks: set[str]
    """Those whose marks it carries, or an ancestor, or the leader of one of their sessions."""
    sessions: set[int]
    """Its own and its ancestors'. Each command leads a session, which outlasts it."""

    def includes(self, command: Process) -> bool:
        if command.host != this_host() or command.pid not in self.sessions:
            return False
        return bool(is_alive(command)) or not psutil.pid_exists(command.pid)


def task_mark(task: str) -> str:
    return _TASK + task


def tasks_among(marks: Iterable[str]) -> set[str]:
    return {mark.removeprefix(_TASK) for mark in marks if mark.startswith(_TASK)}


def ancestry() -> Ancestry:
    # A `call` changes this process's environment, and the system does not show that.
    marks, sessions = os.environ.get(MARKS, "").split(), set[int]()
    unvisited, seen = [os.getpid()], {0}
    while unvisited:
        if (pid := unvisited.pop()) in seen:
            continue
        seen.add(pid)
        with suppress(psutil.Error, OSError):  # It has gone, or is another user's.
            process, session = psutil.Process(pid), os.getsid(pid)
            sessions.add(session)
            unvisited += [process.ppid(), session]
            marks += process.environ().get(MARKS, "").split()
    return Ancestry(tasks_among(marks), sessions)
