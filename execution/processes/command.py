"""One shell command, started held so that its intent can be committed before it does anything."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toedac.domain.base import format_duration
from toedac.domain.spec import ShellMode
from toedac.domain.work import Process
from toedac.execution.processes.identity import MARKS, describe, end_family
from toedac.execution.processes.spool import Captured, Spool
from toedac.execution.sandbox import Sandbox
from toedac.execution.sandbox.channel import SandboxedProcess
from toedac.execution.scripts.notes import Notes, Unread
from toedac.execution.scripts.prepare import prepare, refusal, with_sh
from toedac.storage.ids import new_id

MAX_OUTPUTS = 2**20
_MOST_NOTES = 2**26
# If the runner dies before it writes the line, `read` fails and nothing runs.
_HOLD = 'read -r _ && exec "$@" </dev/null'


@dataclass(frozen=True)
class Ending:
    """How a command or a function ended. With nothing set, it returned or is still up."""

    code: int | None = None
    timeout: float | None = None
    """The seconds after which it was cut off."""
    error: str | None = None
    """What went wrong, where an exit code does not say."""

    @property
    def timed_out(self) -> bool:
        return self.timeout is not None

    @property
    def failed(self) -> bool:
        return bool(self.code or self.error or self.timed_out)

    def __str__(self) -> str:
        cut = f"timed out after {format_duration(self.timeout)}" if self.timeout else None
        if told := "\n".join(filter(None, (self.error, cut))):
            return told
        if self.code and -self.code in tuple(signal.Signals):
            return f"killed by signal {signal.Signals(-self.code).name}"
        return f"exit code {self.code}"


class HeldCommand:
    def __init__(
        self,
        spool: Spool,
        command: str,
        folder: Path,
        environment: Mapping[str, str],
        needle: str = "",
        split: bool = False,
        sandbox: Sandbox | None = None,
        mode: ShellMode | None = None,
        check: bool = False,
    ) -> None:
        """With ``split``, standard error is kept apart. A ``check`` notes its unread failures."""
        self._spool, self._sandbox, mark = spool, sandbox, new_id()
        self._errors = f"{mark}-errors" if split else None
        name = f"{mark}.outputs"
        self._outputs = sandbox.exchange.outputs / name if sandbox else spool.path(name)
        marks = f"{environment.get(MARKS, '')} {mark}".strip()
        ours = {MARKS: marks, "TOEDAC_OUTPUT": str(self._outputs), "PWD": str(folder)}
        out = spool.open(mark, needle)
        err = spool.open(self._errors, needle) if self._errors else out
        self._notes: Notes | None = None
        self.obstacle: str | None = None
        """Why the command itself will not run."""
        try:
            self._outputs.touch(exist_ok=False)
            notes = Notes(self._outputs.with_suffix(".notes"), output_judged=bool(needle or split))
            arguments, self._notes = prepare(command, mode, notes if check else None)
            if self._notes:
                self._notes.file.touch(exist_ok=False)
            self._child = self._spawn(arguments, folder, {**environment, **ours}, out, err)
        except (OSError, ValueError) as error:
            # It still gets a process, so that it fails along the same path as any command.
            self.obstacle = str(error)
            arguments, self._notes = with_sh(refusal(f"cannot start: {error}")), None
            self._child = self._spawn(arguments, Path("/"), ours, out, err)
        finally:
            for pipe in {out, err}:
                os.close(pipe)
        self.process: Process = describe(self._child.pid, mark)

    def release(self) -> None:
        self._close_input(b"\n")

    def finished(self, seconds: float) -> bool:
        """Wait that long for the shell itself. Its background children are not waited for."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return self.exit_code is not None

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def end(self) -> None:
        self._close_input(b"")
        end_family(self.process.mark, self.process)
        self.finished(1)

    def output(self) -> Captured:
        return self._spool.read(self.process.mark)

    def errors(self) -> Captured:
        return self._spool.read(self._errors) if self._errors else Captured()

    def written_outputs(self, limit: int = MAX_OUTPUTS) -> bytes:
        """One byte more than the limit, if there is more."""
        with suppress(OSError):
            return self._read(self._outputs, limit + 1)
        return b""

    def unread_failures(self) -> list[Unread] | None:
        """None if the check's notes are lost, so that there may have been any."""
        with suppress(OSError, ValueError):
            return (
                self._notes.read(self._read(self._notes.file, _MOST_NOTES)) if self._notes else []
            )
        return None

    def _read(self, path: Path, limit: int) -> bytes:
        # The command may have put a link or a pipe in the file's place.
        flags = os.O_RDONLY | os.O_NONBLOCK | (os.O_NOFOLLOW if self._sandbox else 0)
        with open(path, "rb", opener=lambda path, _: os.open(path, flags)) as file:
            return file.read(limit) or b""

    def discard(self) -> None:
        notes = self._outputs.parent.glob(f"{self._notes.file.name}*") if self._notes else ()
        for path in (self._outputs, *notes):
            with suppress(OSError):
                path.unlink()
        for name in filter(None, (self.process.mark, self._errors)):
            self._spool.discard(name)

    def _spawn(
        self, shell: list[str], folder: Path, environment: Mapping[str, str], out: int, err: int
    ) -> subprocess.Popen[bytes] | SandboxedProcess:
        arguments = ["/bin/sh", "-c", _HOLD, "sh", *shell]
        if self._sandbox:
            return self._sandbox.spawn(arguments, folder, environment, out, err)
        return subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
            bufsize=0,
            start_new_session=True,
        )

    def _close_input(self, word: bytes) -> None:
        if (pipe := self._child.stdin) and not pipe.closed:
            with suppress(BrokenPipeError), pipe:
                pipe.write(word)
