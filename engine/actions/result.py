"""What every kind of action gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from toedac.domain.commands import Turn
from toedac.domain.failures import Failure
from toedac.domain.text import readable
from toedac.execution.processes.command import HeldCommand
from toedac.execution.processes.spool import Captured


@dataclass(frozen=True)
class AttemptResult:
    output: Captured
    error: str | None = None
    """How it ended, if that was badly."""
    exit_code: int | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """What it offers as outputs."""
    command: HeldCommand | None = None
    """Its log is kept until the result has been committed."""
    turn: Turn = field(default_factory=Turn)
    retry_at: datetime | None = None
    told_why: bool = False
    """Whether ``error`` says it all, so that the output would only blur it."""
    transient: bool = False
    failure: Failure | None = None
    """A failure that is named already."""

    @property
    def timed_out(self) -> bool:
        return (self.error or "").rpartition("\n")[2].startswith("timed out after")


def written_values(command: HeldCommand) -> dict[str, str]:
    lines = readable(command.written_outputs()).lstrip("\ufeff").split("\n")
    pairs = (line.partition("=") for line in lines)
    return {name.strip(): value for name, equals, value in pairs if equals}
