"""Where one step's commands and checks run, and how what they show becomes evidence."""

import errno
import json
import os
import re
import shlex
import stat
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from toedac.domain.checks import Attachment
from toedac.domain.spec import ShellMode
from toedac.domain.work import Process
from toedac.execution import faults
from toedac.execution.globbing import Globber
from toedac.execution.processes.command import MAX_OUTPUTS, Ending, HeldCommand
from toedac.execution.processes.identity import MARKS
from toedac.execution.processes.spool import Captured, Spool
from toedac.execution.sandbox import Sandbox
from toedac.execution.scripts.notes import Unread
from toedac.execution.scripts.prepare import refusal
from toedac.execution.scripts.unattended import unattended
from toedac.execution.secrets.vault import Unrevealable, Vault
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)", re.ASCII)
MAX_FILE_BYTES = 32 * 2**20
_SCRIPTS = Path(__file__).resolve().with_name("processes")


class Unset(Exception):
    """Text names a variable that has no value."""


class Ran(NamedTuple):
    ending: Ending
    output: Captured
    errors: Captured
    written: bytes
    """What it wrote to $TOEDAC_OUTPUT."""
    process: Process
    discard: Callable[[], None]
    unread: list[Unread] | None
    """Of a check, the failures whose status nothing read. None if that cannot be told."""
    obstacle: str | None = None
    """Why it never began."""


@dataclass(frozen=True)
class Shell:
    folder: Path
    variables: Mapping[str, str]
    vault: Vault
    spool: Spool
    watch: Waiter
    store: Callable[[bytes], str]
    mark: str = ""
    """Carried by every command started here, beside the command's own."""
    since: datetime | None = None
    """When the latest action or fix started."""
    sandbox: Sandbox | None = None
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    """The runner's, as a copy: a `call` in another thread may change the real one."""
    home: Path | None = None
    """If set, no path in the workspace may lead out of it by a link, or into this folder."""
    mode: ShellMode | None = None

    def __post_init__(self) -> None:
        self.vault.note(self.variables)

    def storing_in(self, kept: list[bytes]) -> "Shell":
        """The same shell, with evidence held back in a list."""

        def store(content: bytes) -> str:
            kept.append(content)
            return digest(content)

        return replace(self, store=store)

    def adding(self, variables: Mapping[str, str]) -> "Shell":
        return replace(self, variables={**self.variables, **variables})

    def revealed_variables(self, command: str = "") -> dict[str, str]:
        """One whose token is lost is left unset, unless the command names it."""
        revealed = {}
        for name, value in self.variables.items():
            try:
                revealed[name] = self.vault.reveal(value)
            except Unrevealable as error:
                if re.search(rf"\$\{{?{name}\b", command):
                    raise Unrevealable(f"in the variable {name}, {error}") from None
        return revealed

    def hold(
        self, command: str, needle: str = "", split: bool = False, check: bool = False
    ) -> HeldCommand:
        environment = unattended(self._inherited())
        environment[MARKS] = f"{self.environment.get(MARKS, '')} {self.mark}"
        obstacle = None
        try:
            environment |= self.revealed_variables(command)
            command = self.vault.reveal(command)
        except Unrevealable as error:
            command = refusal(obstacle := str(error))
        held = HeldCommand(
            self.spool,
            command,
            self.folder,
            environment,
            needle,
            split,
            self.sandbox,
            self.mode,
            check,
        )
        held.obstacle = held.obstacle or obstacle
        return held

    def scratch(self, name: str, content: bytes) -> Path:
        """A private file for commands to read. ``spool.discard(path.name)`` removes it early."""
        folder = self.sandbox.exchange.scratch if self.sandbox else None
        return self.spool.scratch(name, content, folder)

    def run(
        self,
        text: str,
        timeout: float | None,
        record: Callable[[Process], None] | None = None,
        until_up: Callable[[HeldCommand], None] | None = None,
        needle: str = "",
        split: bool = False,
        limit: int = MAX_OUTPUTS,
        check: bool = False,
    ) -> Ran:
        """The one way to launch a command. Nothing of it outlives an interruption.

        It begins only once ``record`` has committed its intent, and its output is then kept until
        the result is discarded. ``until_up`` waits for a service, which is left running.
        """
        command = self.hold(text, needle, split, check)
        with ExitStack() as tidy:
            tidy.callback(command.discard)
            try:
                if record:
                    record(command.process)
                    tidy.pop_all()
                command.release()
                if record:
                    faults.reach("released")
                if until_up:
                    until_up(command)
                in_time = until_up or self.watch.until(command.finished, timeout)
            except BaseException:
                command.end()
                raise
            if not in_time:
                command.end()
            ending = Ending(command.exit_code) if in_time else Ending(timeout=timeout)
            printed = command.output(), command.errors(), command.written_outputs(limit)
            unread = command.unread_failures()
            return Ran(ending, *printed, command.process, command.discard, unread, command.obstacle)

    def run_script(self, name: str, seconds: float, /, **request: object) -> dict[str, Any] | None:
        """The answer of a script in ``processes``, run as a command. None if it took too long."""
        question = self.scratch("request.json", json.dumps(request).encode())
        words = [sys.executable, "-I", "-S", str(_SCRIPTS / f"{name}.py"), str(question)]
        try:
            plain = replace(self, mode="posix")
            ran = plain.run(f"exec {shlex.join(words)}", seconds, limit=4 * MAX_FILE_BYTES)
        finally:
            self.spool.discard(question.name)
        if ran.ending.code:
            printed = self.vault.text(ran.output.tail or ran.output.head).strip()
            raise ChildProcessError(f"the {name} failed: {printed[-300:] or ran.ending}")
        return None if ran.ending.timed_out else json.loads(ran.written)

    def expand(self, text: str, strict: bool = True) -> str:
        """Fill in $NAME and ${NAME}. Unless ``strict``, what names no variable stays as text."""
        inherited = self._inherited()

        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name in self.variables:
                return self.variables[name]
            if strict and name not in inherited and match[1]:
                raise Unset(f"the variable {name} is not set")
            known = strict or match[1] or name in self.vault.names
            return inherited.get(name, match[0]) if known else match[0]

        return self.vault.reveal(_VARIABLE.sub(value, text))

    def say(self, text: str) -> str:
        """Text that is fit to store."""
        return self.vault.text(text.encode(errors="backslashreplace").replace(b"\\udc", b"\\x"))

    def keep(self, name: str, content: Captured | bytes) -> tuple[Attachment, bytes]:
        """Mask and store. Returns what was stored too."""
        captured = Captured(content, size=len(content)) if isinstance(content, bytes) else content
        masked = self.vault.mask_output(captured)
        attachment = Attachment(
            name=self.say(name), hash=self.store(masked), size=captured.size, whole=captured.whole
        )
        return attachment, masked

    def keep_output(self, output: Captured) -> tuple[str | None, bytes]:
        """Its hash, unless there is none, and its masked bytes."""
        if not output.size:
            return None, b""
        attachment, masked = self.keep("output", output)
        return attachment.hash, masked

    def keep_file(self, path: Path, limit: int = MAX_FILE_BYTES) -> Attachment:
        """Of a file above the limit, the head and tail are kept."""
        name = path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
        with self.open(path) as file:
            size, piece = os.fstat(file.fileno()).st_size, 2**19
            if size <= max(min(limit, MAX_FILE_BYTES), 2 * piece):
                return self.keep(str(name), file.read(MAX_FILE_BYTES))[0]
            head = file.read(piece)
            file.seek(-piece, os.SEEK_END)
            return self.keep(str(name), Captured(head, file.read(piece), size))[0]

    def matches(self, pattern: str) -> list[Path]:
        """A name that exists as it stands is taken literally."""
        pattern = self.expand(pattern)
        if os.path.lexists(self.folder / pattern):
            return [self.folder / pattern]
        names = Globber(self.folder, self.watch.glancing()).names(pattern)
        return [self.folder / name for name in names]

    def glob(self, pattern: str) -> list[Path]:
        """The regular files that match."""
        return list(filter(self._is_file, self.matches(pattern)))

    def open(self, path: Path) -> BinaryIO:
        """A file to read. What the sandbox cannot read is missing, wherever a link points."""
        file = self._open(self.destination(path))
        try:  # A link may have been swapped in between the look and the opening.
            if self.home and not os.path.samestat(os.fstat(file.fileno()), self.stat(path)):
                raise OSError(errno.EACCES, "It was replaced while it was read", str(path))
        except OSError:
            file.close()
            raise
        return file

    def _open(self, path: Path) -> BinaryIO:
        if (sandbox := self.sandbox) is None:
            return path.open("rb")
        file = open(path, "rb", opener=lambda _, flags: sandbox.open(path, flags))  # noqa: SIM115
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.close()
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        return file

    def stat(self, path: Path) -> os.stat_result:
        """As with ``open``, what the sandbox cannot read is missing."""
        path = self.destination(path)
        if self.sandbox is None:
            return path.stat()
        file = self.sandbox.open(path, os.O_RDONLY if os.path.isfile(path) else os.O_PATH)  # noqa: PTH113
        try:
            return os.fstat(file)
        finally:
            os.close(file)

    def destination(self, path: Path) -> Path:
        """Raises if an outside agent could have laid the way to where the path leads."""
        if self.home is None or not Path(os.path.normpath(path)).is_relative_to(self.folder):
            return path
        real = Path(os.path.realpath(path))
        private = real.is_relative_to(self.home) and self.home.is_relative_to(self.folder)
        if private or not real.is_relative_to(self.folder):
            raise OSError(errno.EACCES, "It leads out of the workspace", str(path))
        return real

    def _is_file(self, path: Path) -> bool:
        try:
            return stat.S_ISREG(self.stat(path).st_mode)
        except (OSError, ValueError):
            return False

    def _inherited(self) -> Mapping[str, str]:
        return self.sandbox.admitted(self.environment) if self.sandbox else self.environment
