"""Telling whether a recorded process is still there, and ending all that it started."""

import os
import signal
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from toedac.domain.work import Process
from toedac.storage.files.runtime import short_hash

MARKS = "TOEDAC_MARKS"
_GRACE_SECONDS = 2.0


@cache
def this_host() -> str:
    """Containers may share a host name, and process ids start again at each boot."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return (
            f"{socket.gethostname()}/{short_hash(boot, Path('/proc/self/ns/pid').readlink())[:8]}"
        )
    except OSError:
        return socket.gethostname()


def describe(pid: int, mark: str) -> Process:
    return Process(host=this_host(), pid=pid, started=_started(psutil.Process(pid)), mark=mark)


def _started(process: psutil.Process) -> float:
    # Counted from boot on Linux, where setting the clock would move both numbers.
    return round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0), 2)


def is_alive(process: Process) -> bool | None:
    """None if it is on another machine."""
    if process.host != this_host():
        return None
    try:
        found = psutil.Process(process.pid)
        return abs(_started(found) - process.started) < 0.015 and _running(found)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def family(mark: str, leader: Process | None = None) -> list[psutil.Process]:
    """The live processes that carry a mark or are in the leader's session, and their children.

    A process group would miss those that call setsid; a mark, those that clear their environment.
    """
    session: dict[int, psutil.Process] = {}
    found: dict[int, psutil.Process] = {}
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            if leader and os.getsid(pid) == leader.pid:
                session[pid] = process
            if mark in _marks(process):
                found[pid] = process
    # Once the leader has gone, its id may be another's: a marked member shows that it is not.
    if leader and (is_alive(leader) or session.keys() & found.keys()):
        found |= session
    unvisited = list(found)
    while unvisited:
        for child in children.pop(unvisited.pop(), ()):
            found[child.pid] = child
            unvisited.append(child.pid)
    return [process for pid, process in found.items() if pid != os.getpid() and _running(process)]


def live_marks() -> set[str]:
    """All that any process here carries, as far as this user can see."""
    marks: set[str] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            marks.update(_marks(psutil.Process(pid)))
    return marks


def _marks(process: psutil.Process) -> list[str]:
    return process.environ().get(MARKS, "").split()


def end_family(mark: str, leader: Process | None = None) -> None:
    end_processes(lambda: family(mark, leader))


def end_processes(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """Ask them to end, and then insist."""
    began, known = time.monotonic(), set[psutil.Process]()
    while time.monotonic() - began < 5 * _GRACE_SECONDS:
        fresh = set(find()) - known
        known = {process for process in known | fresh if _running(process)}
        if not known:
            return
        patient = time.monotonic() - began < _GRACE_SECONDS
        # Parents go first: a shell whose child dies before it would go on to its next command.
        for process in sorted(fresh if patient else known, key=age):
            with suppress(psutil.Error):
                process.send_signal(signal.SIGTERM if patient else signal.SIGKILL)
        time.sleep(0.02)


def age(process: psutil.Process) -> tuple[float, int]:
    with suppress(psutil.Error):
        return process.create_time(), process.pid
    return 0.0, process.pid


def _running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
