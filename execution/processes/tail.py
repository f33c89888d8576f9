"""Reading a command's output while it runs, as whole lines that are masked."""

from typing import NamedTuple

from toedac.execution.processes.keeper import PIECE
from toedac.execution.processes.spool import Captured, Spool
from toedac.execution.secrets.vault import Vault

_LONGEST_LINE = 4 * PIECE


class Printed(NamedTuple):
    lines: list[str]
    after_gap: bool
    """Whether output was lost before them: it came too fast, or in a line with no end."""


class OutputTail:
    def __init__(self, spool: Spool, name: str, vault: Vault) -> None:
        self._spool, self._name, self._vault = spool, name, vault
        self._offset, self._held, self._torn = 0, b"", False

    def read(self, final: bool = False) -> Printed:
        """What is new. Until the ``final`` read, what may be half a secret is held back."""
        start, fresh = self._spool.since(self._name, self._offset)
        if gap := start > self._offset or len(self._held) > _LONGEST_LINE:
            self._held, self._torn = b"", True
        self._offset = start + len(fresh)
        if self._torn:  # The rest of a line may be the rest of a secret.
            _, ended, fresh = fresh.partition(b"\n")
            self._torn = not ended
        content = self._held + fresh
        settled = len(content) if final else self._vault.settled(content)
        ready, self._held = content[:settled], content[settled:]
        text = self._vault.text(self._vault.mask_output(Captured(ready))) if ready else ""
        return Printed(list(filter(None, text.split("\n"))), gap)
