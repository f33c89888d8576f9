"""Where one step's commands and checks run, and how what they show becomes evidence."""

import glob
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from toedac.domain.base import format_duration
from toedac.domain.checks import Attachment
from toedac.engine.processes.command import HeldCommand, describe_exit, refusal
from toedac.engine.processes.identity import MARKS
from toedac.engine.processes.spool import Captured, Spool
from toedac.engine.secrets import Unrevealable, Vault
from toedac.engine.watch import Watch
from toedac.storage.blobs import digest

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)", re.ASCII)
MAX_FILE_BYTES = 32 * 2**20


class Unset(Exception):
    """Text names a variable that has no value."""


@dataclass(frozen=True)
class Site:
    folder: Path
    variables: Mapping[str, str]
    vault: Vault
    spool: Spool
    watch: Watch
    store: Callable[[bytes], str]
    mark: str = ""
    """Carried by every command started here, beside the command's own."""
    since: datetime | None = None
    """When the latest action or fix started."""

    def storing_in(self, kept: list[bytes]) -> "Site":
        """The same site, with evidence held back in a list."""

        def store(content: bytes) -> str:
            kept.append(content)
            return digest(content)

        return replace(self, store=store)

    def adding(self, variables: Mapping[str, str]) -> "Site":
        return replace(self, variables={**self.variables, **variables})

    def revealed_variables(self) -> dict[str, str]:
        return {name: self.vault.reveal(value) for name, value in self.variables.items()}

    def hold(self, command: str, needle: str = "", split: bool = False) -> HeldCommand:
        environment = {**os.environ, MARKS: f"{os.environ.get(MARKS, '')} {self.mark}"}
        try:
            environment |= self.revealed_variables()
            command = self.vault.reveal(command)
        except Unrevealable as error:
            command = refusal(str(error))
        return HeldCommand(self.spool, command, self.folder, environment, needle, split)

    def wait_for(self, command: HeldCommand, timeout: float | None) -> tuple[int | None, str]:
        """The exit code and the same in words. Nothing of the command outlives an interruption."""
        try:
            finished = self.watch.until(command.finished, timeout)
        except BaseException:
            command.end()
            raise
        if finished and (code := command.exit_code) is not None:
            return code, describe_exit(code)
        command.end()
        return None, f"timed out after {format_duration(timeout or 0)}"

    def expand(self, text: str, strict: bool = True) -> str:
        """Fill in $NAME and ${NAME}. Unless ``strict``, only the task's own names count."""

        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name in self.variables:
                return self.variables[name]
            if strict and name not in os.environ and match[1]:
                raise Unset(f"the variable {name} is not set")
            known = strict or name in self.vault.names
            return os.environ.get(name, match[0]) if known else match[0]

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

    def keep_file(self, path: Path, limit: int = MAX_FILE_BYTES) -> Attachment:
        """Of a file above the limit, the head and tail are kept."""
        name = path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
        size, piece = path.stat().st_size, 2**19
        with path.open("rb") as file:
            if size <= max(min(limit, MAX_FILE_BYTES), 2 * piece):
                return self.keep(str(name), file.read(MAX_FILE_BYTES))[0]
            head = file.read(piece)
            file.seek(-piece, os.SEEK_END)
            return self.keep(str(name), Captured(head, file.read(piece), size))[0]

    def glob(self, pattern: str) -> list[Path]:
        """The files that match. A name that exists as it stands is taken literally."""
        pattern = self.expand(pattern)
        literal = os.path.lexists(self.folder / pattern)
        names = [pattern] if literal else glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
        return [path for name in sorted(names) if (path := self.folder / name).is_file()]
