"""The PostgreSQL server of one home: no TCP, and a socket that only its owner can reach."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from toedac.domain.errors import BadInput, Unavailable
from toedac.storage.embedded.binaries import Binaries
from toedac.storage.embedded.pg_variables import ping
from toedac.storage.embedded.postmaster import PORT, Postmaster
from toedac.storage.files.disks import DiskFull, disk_full, has_room, needing_space, says_full
from toedac.storage.files.drafts import write_whole
from toedac.storage.files.runtime import runtime_dir, short_hash

_PATIENCE, _QUIET_SECONDS = 120, 10
# The server deletes a 16 MB WAL file that it could not finish, so its disk may not look full.
_ROOM = 17 * 2**20
_HOLDS = "the database"


class StoppedByOwner(Unavailable):
    """After `toedac db stop`, only a new command starts the server."""


class CannotStart(Unavailable):
    """The server is down, and waiting will not bring it back."""


class EmbeddedServer:
    def __init__(self, home: Path, notice: Callable[[str], None] = lambda message: None) -> None:
        self.last_url = ""
        """Where it listened when it last answered."""
        self.outwaits_stop = True
        """Whether queries are tried for a while after `db stop`, in case it is started again."""
        self._home, self._notice, self._stop_told = home, notice, 0
        self._data, self._stop_mark = home / "postgres", home / "postgres.stopped"
        self._binaries = Binaries()
        self._identity: tuple[str, str] | None = None

    def url(self) -> str:
        """Where the server listens, once it has been set up and started if need be."""
        with self._home_errors():
            if self._stop_mark.exists() or not self._answers():
                self._home.mkdir(0o700, parents=True, exist_ok=True)
                with self._lock():
                    self._stop_mark.unlink(missing_ok=True)
                    if not self._data.exists():
                        self._initialise()
                    self._bring_up()
            self._identity = self._identify()
        return self.last_url

    def revive(self) -> None:
        """For a process that was using the server. It never makes a database, or takes another."""
        with self._home_errors():
            if self._identify() != self._identity:
                if ping(self.last_url):
                    return
                raise CannotStart(
                    f"the database has stopped, and {self._data} was moved or deleted since this "
                    "process began; start it again, with TOEDAC_HOME set to where the home is now"
                )
            if self._answers():
                return
            with self._lock(needless=self._answers) as held:
                if held and self._stop_mark.exists():
                    stop = self._stop_mark.stat().st_mtime_ns
                    if self.outwaits_stop and stop != self._stop_told:
                        self._notice("the database was stopped; any other command starts it again")
                    self._stop_told = stop
                    raise StoppedByOwner(
                        "the database is unavailable: it was stopped with `toedac db stop`, "
                        "and the next command starts it again"
                    )
                if held and self._bring_up():
                    self._notice("the database had died, and was started again")

    def lift_stop(self) -> None:
        """Start the server again if its owner has stopped it."""
        if self._stop_mark.exists():
            with self._home_errors(), self._lock():
                self._stop_mark.unlink(missing_ok=True)
                if self._identify() == self._identity:
                    self._bring_up()

    def stop(self, linger: float = 0) -> bool:
        """Whether there was a server to stop. It may ``linger`` until its process id is gone."""
        if not self._data.is_dir():
            return False
        with self._lock():
            with suppress(OSError):  # It must be possible to stop it on a full disk.
                self._stop_mark.touch()
            postmaster = self._postmaster()
            noted = postmaster.pid_file()
            # Any other folder may be another home's by now.
            own = self._sockets(noted.sockets.name) if noted and noted.holds_socket() else None
            stopped = postmaster.stop(_PATIENCE, linger)
            if own:
                shutil.rmtree(own, ignore_errors=True)
            return stopped

    def explained(self, error: Unavailable) -> Unavailable:
        """A server that runs out of space may die without telling its clients why."""
        if isinstance(error, DiskFull) or not has_room(self._home, _ROOM):
            return disk_full(self._home, _HOLDS, str(error.__cause__ or error).partition("\n")[0])
        return error

    def _bring_up(self) -> bool:
        """Whether it took a start."""
        postmaster = self._postmaster()
        for _ in self._waiting():
            if self._answers():
                return False
            url = self._own_url()
            # In a container, its process may be out of sight.
            if not (postmaster.process() or (url and ping(url, ready=False))):
                break
            # It is starting, recovering or stopping; or else /tmp was cleaned under it.
            if not url:
                postmaster.stop(_PATIENCE)
        self._start(postmaster)
        return True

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

    def _start(self, postmaster: Postmaster) -> None:
        postmaster.end_orphans()
        if ping(_url(self._usual_sockets()), ready=False):
            # This is a copy, at the path from which its original was moved while running.
            write_whole(self._data / "toedac.id", secrets.token_hex(8).encode(), _HOLDS)
        sockets = self._usual_sockets()
        # No server of this home is alive, but a zombie or a reused id would make these look valid.
        for leftover in (self._data / "postmaster.pid", *sockets.iterdir()):
            leftover.unlink(missing_ok=True)
        options = f"-c listen_addresses= -p {PORT} -k {sockets} -c jit=off"
        # The server keeps that much log for good once it has written it, as after a prune.
        options += " -c max_wal_size=64MB -c min_wal_size=32MB"
        options += f" -c cluster_name={postmaster.name}"
        arguments = ("start", "--wait", f"--timeout={_PATIENCE}", "-l", "server.log", "-o", options)
        log = self._data / "server.log"
        for _ in range(10):  # The children of a killed server take a moment to leave.
            known = log.stat().st_size if log.exists() else 0
            result = self._binaries.run("pg_ctl", self._data, *arguments)
            if result.returncode == 0:
                self.last_url = _url(sockets)
                return
            cause = _ending(_read_from(log, known) or result.stdout)
            if "shared memory block" not in cause:
                break
            time.sleep(0.5)
        if not has_room(sockets, 1):
            raise disk_full(sockets, "the database's socket")
        raise self.explained(CannotStart(f"the database in {self._home} did not start: {cause}"))

    def _answers(self) -> bool:
        if (url := self._own_url()) and ping(url):
            self.last_url = url
            return True
        return False

    def _own_url(self) -> str | None:
        noted = self._postmaster().pid_file() if self._data.is_dir() else None
        return _url(self._sockets(noted.sockets.name)) if noted and noted.holds_socket() else None

    def _postmaster(self) -> Postmaster:
        return Postmaster(self._data, self._usual_name())

    def _identify(self) -> tuple[str, str] | None:
        return (self._usual_name(), self._postmaster().name) if self._data.is_dir() else None

    def _usual_name(self) -> str:
        # The random id keeps a home that was deleted and made again from its predecessor's server.
        identity = short_hash(str(self._data.resolve()), (self._data / "toedac.id").read_text())
        return f"pg-{identity}"

    def _usual_sockets(self) -> Path:
        """A server that was moved while it ran keeps those of its old path."""
        return self._sockets(self._usual_name())

    def _sockets(self, name: str) -> Path:
        account = self._binaries.account
        return runtime_dir(name, account.pw_uid if account else None)

    def _waiting(self) -> Iterator[None]:
        began, told, log = time.monotonic(), False, self._data / "server.log"
        while (waited := time.monotonic() - began) < _PATIENCE:
            if waited > _QUIET_SECONDS and not told:
                self._notice(f"waiting for the database to start or stop; see {log}")
                told = True
            yield
            time.sleep(0.05)
        raise self.explained(CannotStart(f"the database does not answer; see {log}"))

    @contextmanager
    def _lock(self, needless: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """Whether it is held. Its holder may have frozen after starting the server."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._home / "postgres.lock")
        for _ in self._waiting():
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked or needless():
                break
        try:
            yield lock.is_locked
        finally:
            lock.release()

    @contextmanager
    def _home_errors(self) -> Iterator[None]:
        try:
            with needing_space(self._home, _HOLDS):
                yield
        except (FileExistsError, NotADirectoryError) as error:
            raise BadInput(f"the home {self._home} is not a folder; set TOEDAC_HOME") from error
        except OSError as error:
            raise CannotStart(
                f"cannot keep a database in {self._home}: {error.strerror}; set TOEDAC_HOME"
            ) from error


def _url(sockets: Path) -> str:
    return f"postgresql://toedac@/postgres?host={quote(str(sockets))}&port={PORT}"


def _read_from(path: Path, offset: int) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read().decode(errors="replace")
    return ""


def _ending(output: str) -> str:
    return " ".join(output.strip().splitlines()[-4:])
