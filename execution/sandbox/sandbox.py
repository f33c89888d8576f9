"""One long-lived sandbox. It serves a whole session, so that commands can reach its services."""

import errno
import marshal
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from toedac.domain.errors import Unavailable
from toedac.domain.grant import Grant
from toedac.execution.sandbox.channel import ENDED, Channel, SandboxedProcess
from toedac.execution.sandbox.exchange import Exchange
from toedac.execution.sandbox.mounts import mounts
from toedac.execution.sandbox.variables import stays_outside

# No --die-with-parent: it follows the thread that started bubblewrap, and not the process.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--as-pid-1", "--new-session", "--chdir", "/")
_PATIENCE_SECONDS = 30.0


class Sandbox:
    """Any thread may create, use and close it."""

    def __init__(
        self,
        workspace: Path,
        grant: Grant,
        hidden: Sequence[Path],
        secrets: Sequence[str],
        hidden_variables: Sequence[str] = (),
        shown: Sequence[Path] = (),
        stands_for: Path | None = None,
    ) -> None:
        """A workspace that is a copy is also found at the path of the folder it ``stands_for``."""
        program = _find_bubblewrap()
        self._secrets, self._hidden_variables = set(secrets), set(hidden_variables)
        self._lock = threading.Lock()
        with ExitStack() as undo:
            self.exchange = Exchange()
            undo.callback(self.exchange.remove)
            network = ["--share-net"] if grant.network else []
            layout = mounts(workspace, grant.writable, hidden, self.exchange, shown, stands_for)
            self._control = _start([program, *_ISOLATION, *network, *layout], undo)
            self._undo = undo.pop_all()

    def close(self) -> None:
        """Everything inside is asked to end, and is gone when this returns."""
        with self._lock:
            with suppress(OSError):
                self._control.send(b"stop")
            self._undo.close()

    def admitted(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The part of the runner's environment that commands may see."""
        return {
            name: value
            for name, value in environment.items()
            if name in self._secrets or not (name in self._hidden_variables or stays_outside(name))
        }

    def spawn(
        self,
        arguments: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        out: int,
        err: int,
    ) -> SandboxedProcess:
        """Start a program in a session of its own, with a pipe for its standard input."""
        variables = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        request = (list(map(os.fsencode, arguments)), os.fsencode(folder.absolute()), variables)
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb"), ExitStack() as undo:
            stdin = undo.enter_context(os.fdopen(writing, "wb", buffering=0))
            inmate = SandboxedProcess(self._order(b"spawn", request, reading, out, err), stdin)
            undo.pop_all()
        return inmate

    def open(self, path: Path, flags: int) -> int:
        """A file that is the same inside and outside. Any other counts as missing.

        It is opened inside, so no link leads further than a command could follow it, even if
        the link is changed meanwhile.
        """
        with suppress(OSError), ExitStack() as undo:
            file = self._order(b"open", (os.fsencode(path.absolute()), flags)).receive().file
            undo.callback(os.close, file)
            if os.path.samestat(os.fstat(file), path.stat()):
                undo.pop_all()
                return file
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))

    def _order(self, order: bytes, arguments: tuple[object, ...], *streams: int) -> Channel:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        channel = Channel(ours)
        # An environment may be larger than a message can be.
        with theirs, os.fdopen(os.memfd_create("order"), "wb") as request:
            request.write(marshal.dumps(arguments))  # type: ignore[arg-type]
            request.flush()
            files = [request.fileno(), theirs.fileno(), *streams]
            try:
                with self._lock:
                    socket.send_fds(self._control, [order], files)
            except OSError:
                raise Unavailable(ENDED) from None
        return channel


def require_sandbox() -> None:
    """Raises ``Unavailable`` unless a sandbox can be started here."""
    with TemporaryDirectory() as folder:
        Sandbox(Path(folder), Grant(), (), ()).close()


def _find_bubblewrap() -> str:
    if sys.platform != "linux":
        raise Unavailable("the sandbox needs bubblewrap, which runs only on Linux")
    if program := shutil.which("bwrap"):
        return program
    raise Unavailable(
        "the sandbox needs bubblewrap, and bwrap is not on the PATH; "
        "install it, as with `apt-get install bubblewrap`"
    )


def _start(bubblewrap: list[str], undo: ExitStack) -> socket.socket:
    script = str(Path(__file__).resolve().with_name("init.py"))
    # Nothing else, since /proc shows the environment that a process was started with.
    environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    undo.enter_context(ours)
    with TemporaryFile() as errors:
        try:
            with theirs:
                process = subprocess.Popen(
                    [*bubblewrap, "--", sys.executable, "-I", "-S", script],
                    cwd="/",
                    env=environment,
                    stdin=theirs.fileno(),
                    stdout=errors,
                    stderr=errors,
                    start_new_session=True,
                )
            undo.callback(_wait_for_end, process, ours)
            ours.settimeout(_PATIENCE_SECONDS)
            if ours.recv(16):
                ours.settimeout(None)
                return ours
            code = process.wait(_PATIENCE_SECONDS)
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()[-500:] or f"exit code {code}"
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
    raise Unavailable(
        f"bubblewrap cannot start the sandbox: {cause}; "
        "check that this machine or container allows user namespaces"
    )


def _wait_for_end(process: subprocess.Popen[bytes], control: socket.socket) -> None:
    control.close()
    try:
        process.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
