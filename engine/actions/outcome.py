"""What every kind of action gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from toedac.domain.text import readable
from toedac.engine.processes.command import HeldCommand
from toedac.engine.processes.spool import Captured


@dataclass(frozen=True)
class Outcome:
    output: Captured
    error: str | None = None
    """How it ended, if that was badly."""
    exit_code: int | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """What it offers as outputs."""
    command: HeldCommand | None = None
    """Its log is kept until the result has been committed."""


def written_values(command: HeldCommand) -> dict[str, str]:
    lines = readable(command.written_outputs()).lstrip("\ufeff").split("\n")
    pairs = (line.partition("=") for line in lines)
    return {name.strip(): value for name, equals, value in pairs if equals}
