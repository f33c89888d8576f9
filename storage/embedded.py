"""The PostgreSQL server of one home: no TCP, and a socket that only its owner can reach."""

import os
import secrets
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from psycopg import pq

from toedac.domain.errors import BadInput, Unavailable
from toedac.storage.binaries import Binaries
from toedac.storage.disks import DiskFull, disk_full, has_room, needing_space, says_full
from toedac.storage.runtime import runtime_dir, short_hash

if TYPE_CHECKING:
    import psutil

_PATIENCE = 120
_PORT = 5432  # Only names the socket.
# The server deletes a 16 MB WAL file that it could not finish, so its disk may not look full.
_ROOM = 17 * 2**20
_HOLDS = "the database"


class EmbeddedServer:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._data = home / "postgres"
        self._binaries = Binaries()

    def url(self) -> str:
        """Where the server listens, once it has been set up and started if need be."""
        try:
            if not self._answers():
                with needing_space(self._home, _HOLDS):
                    self._home.mkdir(0o700, parents=True, exist_ok=True)
                    with self._lock():
                        self._bring_up()
            return self._url()
        except (FileExistsError, NotADirectoryError) as error:
            raise BadInput(f"the home {self._home} is not a folder; set TOEDAC_HOME") from error
        except OSError as error:
            raise Unavailable(
                f"cannot keep a database in {self._home}: {error.strerror}; set TOEDAC_HOME"
            ) from error

    def stop(self) -> bool:
        """Whether there was a server to stop."""
        if not self._data.is_dir():
            return False
        with self._lock():
            stopped = self._stop()
            shutil.rmtree(self._socket_folder(), ignore_errors=True)
            return stopped

    def explained(self, error: Unavailable) -> Unavailable:
        """A server that runs out of space may die without telling its clients why."""
        if isinstance(error, DiskFull) or not has_room(self._home, _ROOM):
            return disk_full(self._home, _HOLDS, str(error.__cause__ or error).partition("\n")[0])
        return error

    def _bring_up(self) -> None:
        if not self._data.exists():
            self._initialise()
        deadline = time.monotonic() + _PATIENCE
        while self._postmaster() and not self._answers():
            # It is starting, recovering or stopping; or else /tmp was cleaned under it.
            if not any(self._socket_folder().iterdir()):
                self._stop()
            if time.monotonic() > deadline:
                log = self._data / "server.log"
                raise self.explained(Unavailable(f"the database does not answer; see {log}"))
            time.sleep(0.05)
        if not self._answers():
            self._start()

    def _initialise(self) -> None:
        draft = self._home / f"postgres.{os.getpid()}.new"
        for abandoned in self._home.glob("postgres.*.new"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft.mkdir(0o700)
        self._binaries.hand_over(draft)
        options = ("--username=toedac", "--auth=trust", "--encoding=UTF8", "--locale=C")
        result = self._binaries.run("initdb", draft, *options)
        if result.returncode:
            shutil.rmtree(draft, ignore_errors=True)
            if says_full(result.stdout):
                raise disk_full(self._home, _HOLDS, "a new database needs about 60 MB")
            raise Unavailable(f"cannot set up a database in {self._home}: {_ending(result.stdout)}")
        (draft / "toedac.id").write_text(secrets.token_hex(8))
        draft.rename(self._data)

    def _start(self) -> None:
        # No server of this home is alive, but a zombie or a reused id would make these look valid.
        for leftover in (self._data / "postmaster.pid", *self._socket_folder().iterdir()):
            leftover.unlink(missing_ok=True)
        options = f"-c listen_addresses= -p {_PORT} -k {self._socket_folder()} -c jit=off"
        arguments = ("start", "--wait", f"--timeout={_PATIENCE}", "-l", "server.log", "-o", options)
        for _ in range(10):  # The children of a killed server take a moment to leave.
            result = self._binaries.run("pg_ctl", self._data, *arguments)
            log = self._data / "server.log"
            cause = _ending(log.read_text(errors="replace") if log.exists() else result.stdout)
            if result.returncode == 0 or "shared memory block" not in cause:
                break
            time.sleep(0.5)
        if result.returncode:
            if not has_room(self._socket_folder(), 1):
                raise disk_full(self._socket_folder(), "the database's socket")
            raise self.explained(
                Unavailable(f"the database in {self._home} did not start: {cause}")
            )

    def _stop(self) -> bool:
        import psutil

        server = self._postmaster()
        if server is None:
            return False
        deadline = time.monotonic() + _PATIENCE
        with suppress(psutil.NoSuchProcess):
            server.send_signal(signal.SIGINT)  # PostgreSQL's "fast" shutdown.
            while server.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    raise Unavailable(f"the database (process {server.pid}) does not stop")
                time.sleep(0.02)
        return True

    def _postmaster(self) -> "psutil.Process | None":
        import psutil

        try:
            process = psutil.Process(int((self._data / "postmaster.pid").read_bytes().split()[0]))
            return process if str(self._socket_folder()) in process.cmdline() else None
        except (OSError, ValueError, IndexError, psutil.Error):
            return None

    def _answers(self) -> bool:
        return self._data.is_dir() and pq.PGconn.ping(self._url().encode()) == pq.Ping.OK

    def _socket_folder(self) -> Path:
        # The random id keeps a home that was deleted and made again from its predecessor's server.
        identity = short_hash(str(self._data.resolve()), (self._data / "toedac.id").read_text())
        account = self._binaries.account
        return runtime_dir(f"pg-{identity}", account.pw_uid if account else None)

    def _url(self) -> str:
        folder = quote(str(self._socket_folder()))
        return f"postgresql://toedac@/postgres?host={folder}&port={_PORT}"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._home / "postgres.lock"):
            yield


def _ending(output: str) -> str:
    return " ".join(output.strip().splitlines()[-4:])
