"""Telling which server runs on a data folder, even one that was moved or copied under it.

A server is named after its folder's inode, which a move keeps and a copy does not. PostgreSQL
writes that name into ``postmaster.opts``, and into the title of each of its processes.
"""

import re
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toedac.domain.errors import Unavailable

if TYPE_CHECKING:
    import psutil

PORT = 5432  # Only names the socket.


class PidFile(NamedTuple):
    pid: int
    sockets: Path

    def holds_socket(self) -> bool:
        """A dead server's socket may have gone to another home's server since."""
        with suppress(OSError, ValueError):
            socket = self.sockets / f".s.PGSQL.{PORT}"
            holder = Path(f"{socket}.lock").read_bytes().partition(b"\n")[0]
            return int(holder) == self.pid and socket.exists()
        return False


class Postmaster:
    def __init__(self, data: Path, usual_sockets: str) -> None:
        """``usual_sockets`` names the socket folder of a server that was started at this path."""
        found = data.stat()
        self.name = f"toedac-{found.st_dev}-{found.st_ino}"
        self._data, self._inode, self._usual_sockets = data, found.st_ino, usual_sockets

    def pid_file(self) -> PidFile | None:
        """None also if it came with a copy of the folder, or names no socket yet."""
        with suppress(OSError, ValueError, IndexError):
            lines = (self._data / "postmaster.pid").read_text(errors="replace").splitlines()
            pid, _, _, _, sockets, _, memory, *_ = lines
            options = (self._data / "postmaster.opts").read_text(errors="replace")
            if named := re.search(r'"cluster_name=(toedac-.*?)"', options):
                own = named[1] == self.name
            else:  # Release 0.1.0 started it. The key of its shared memory comes from the inode.
                same_inode = (int(memory.split()[0]) - self._inode) % 2**32 == 0
                own = same_inode or Path(sockets).name == self._usual_sockets
            return PidFile(int(pid), Path(sockets)) if own and sockets else None
        return None

    def process(self) -> "psutil.Process | None":
        import psutil

        if noted := self.pid_file():
            with suppress(psutil.Error):
                words = (process := psutil.Process(noted.pid)).cmdline()
                if str(noted.sockets) in words and not any("cluster_name=" in w for w in words):
                    return process
        found = [process for process, words in _processes() if f"cluster_name={self.name}" in words]
        # A child has its parent's words until it has set its title.
        pids = {process.pid for process in found}
        return next((process for process in found if _parent(process) not in pids), None)

    def stop(self, patience: float, linger: float = 0) -> bool:
        """Whether there was a server to stop. It may ``linger`` until its id is gone too."""
        import psutil

        if server := self.process():
            deadline = time.monotonic() + patience
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                server.send_signal(signal.SIGINT)  # PostgreSQL's "fast" shutdown.
                while server.status() != psutil.STATUS_ZOMBIE:
                    if time.monotonic() > deadline:
                        raise Unavailable(f"the database (process {server.pid}) does not stop")
                    time.sleep(0.02)
                server.wait(linger)
        self.end_orphans()
        return server is not None

    def end_orphans(self) -> None:
        """A busy child outlives a killed server, and no new one can start until it has gone."""
        import psutil

        for process, words in _processes():
            if " ".join(words).startswith(f"postgres: {self.name}: "):
                with suppress(psutil.Error):
                    process.kill()


def _processes() -> "list[tuple[psutil.Process, list[str]]]":
    import psutil

    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).name() == "postgres":
                found.append((process, process.cmdline()))
    return found


def _parent(process: "psutil.Process") -> int | None:
    import psutil

    with suppress(psutil.Error):
        return process.ppid()
    return None
