"""Running the command in a process forked from one that has done its imports and nothing else.

That saves one to three seconds a call. Run as a script, this is the process that forks.
"""

import atexit
import ctypes
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

ADDRESS, OWNER = "TEST_WARM_SOCKET", "TEST_OWNER"
_OWNER_ROOM = 1000


def serve():
    """Start the process that forks, unless this one or its parent has. It ends with its starter."""
    if ADDRESS in os.environ:
        return
    folder = mkdtemp(prefix="warm-")
    atexit.register(shutil.rmtree, folder)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen(64)
        server = subprocess.Popen(
            [sys.executable, __file__, str(listener.fileno())],
            env={k: v for k, v in os.environ.items() if k != OWNER} | {OWNER: " " * _OWNER_ROOM},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.kill)
    os.environ[ADDRESS] = f"{folder}/socket"


def run(arguments, folder, env, given=None):
    """The exit code, standard output and standard error."""
    with TemporaryFile() as source, TemporaryFile("a+b") as out, TemporaryFile("a+b") as err:
        os.pwrite(source.fileno(), given or b"", 0)
        process = Forked(arguments, folder, env, [source, out, err])
        if process.poll(120) is None:
            process.kill()
        out.seek(0)
        err.seek(0)
        return process.returncode, out.read(), err.read()


class Forked:
    """A command that has been started, with as much of ``Popen`` as the tests need."""

    def __init__(self, arguments, folder, env, streams):
        serve()
        self.returncode, self._server = None, socket.socket(socket.AF_UNIX)
        self._server.connect(os.environ[ADDRESS])
        socket.send_fds(self._server, [b"."], [stream.fileno() for stream in streams])
        self._server.sendall(json.dumps([arguments, str(folder), env]).encode() + b"\n")
        self.pid = self._receive()

    def poll(self, patience=0):
        if self.returncode is None and select.select([self._server], [], [], patience)[0]:
            self.returncode = self._receive()
            self._server.close()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _receive(self):
        number = self._server.recv(4, socket.MSG_WAITALL)
        assert number, "the process that forks commands has died"
        return int.from_bytes(number, signed=True)


class Piped(Forked):
    """One whose ``stdout`` and ``stderr`` can be read while it runs."""

    def __init__(self, arguments, folder, env):
        self.stdout, out = _pipe()
        self.stderr, err = _pipe()
        with Path(os.devnull).open() as nothing, out, err:
            super().__init__(arguments, folder, env, [nothing, out, err])

    def communicate(self, timeout=300):
        deadline, said = time.monotonic() + timeout, {self.stdout: b"", self.stderr: b""}
        while pipes := [pipe for pipe in said if not pipe.closed]:
            ready = select.select(pipes, [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"process {self.pid} does not end"
            for pipe in ready:
                said[pipe] += (more := pipe.read(2**16))
                if not more:
                    pipe.close()
        self.poll(timeout)
        return tuple(said.values())


def _pipe():
    return [os.fdopen(end, mode, 0) for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)]


def _fork_on_request(listener):
    """Tells each caller its process's id, and later the exit code."""
    callers = {}
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while 0 not in (ready := select.select([0, listener, woken], [], [])[0]):
        if woken in ready:
            woken.recv(4096)
        while callers and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with callers.pop(ended[0]) as caller:
                _tell(caller, os.waitstatus_to_exitcode(ended[1]))
        if listener in ready:
            caller = listener.accept()[0]
            if pid := os.fork():
                callers[pid] = caller
                continue
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for each in (listener, woken, waker, *callers.values()):
                each.close()
            _take_over(caller)
            os._exit(_run_command())


def _tell(caller, number):
    with suppress(OSError):
        caller.sendall(number.to_bytes(4, signed=True))


def _take_over(caller):
    """Become what the caller would have started."""
    with caller, caller.makefile("rb") as request:
        for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        arguments, folder, env = json.loads(request.readline())
        _show_owner(env.get(OWNER, ""))
        _tell(caller, os.getpid())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    sys.argv = ["toedac", *arguments]


def _show_owner(owner):
    """Others see only the environment that a program began with, so that is overwritten."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    padded = os.fsencode(owner).ljust(_OWNER_ROOM, b"\0")
    ctypes.memmove(getenv(OWNER.encode()), padded, _OWNER_ROOM)


def _run_command():
    """The exit code. It ends as Python would, without the time spent on freeing everything."""
    from toedac.cli.main import main

    try:
        code = main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:  # noqa: BLE001  It must not unwind into the loop that forks.
        traceback.print_exc()
        code = 1
    threading._shutdown()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    return code or 0


if __name__ == "__main__":
    gc.disable()
    import preload  # noqa: F401

    gc.enable()
    with suppress(KeyboardInterrupt):
        _fork_on_request(socket.socket(fileno=int(sys.argv[1])))
