"""What the engine needs to know of a coding agent.

A turn is an ordinary command to the engine, so timeouts, crashes and the sandbox apply to it. A
driver only writes that command and reads its output.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from toedac.domain.grant import Grant
from toedac.domain.helpers import Conversation, Usage
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import OutageReport


@dataclass(frozen=True)
class TurnRequest:
    prompt_file: Path
    """UTF-8 text of at most 64 KB."""
    grant: Grant
    conversation: Conversation | None = None
    usd_left: float | None = None


@dataclass(frozen=True)
class TurnResult:
    conversation: str | None = None
    """The id with which the next turn can go on."""
    said: str = ""
    """The agent's last message. It is trace, never evidence."""
    usage: Usage = field(default_factory=Usage)
    """Of this turn alone."""
    error: str | None = None
    """Set if the agent reports that the turn failed, whatever its exit code."""
    report: OutageReport | None = None
    """Set if that is because its provider did not serve."""
    unfinished: bool = False
    """Whether it is because the turn reached its own limit of steps or dollars."""
    forgotten: bool = False
    """The agent no longer has the conversation, so the next turn must start a new one."""


class Driver(Protocol):
    @property
    def measures(self) -> Collection[Measure]:
        """What it reports for every turn, and so what can be budgeted."""

    @property
    def takes_grant(self) -> bool:
        """Whether the agent's own commands are held to the grant."""

    @property
    def streams(self) -> bool:
        """Whether it prints as it works, so that a long silence means that it hangs."""

    @property
    def program(self) -> str | None:
        """What must be on the PATH, if that can be told."""

    def command(self, turn: TurnRequest) -> str:
        """For `sh -c`, in the workspace, with no standard input."""

    def tell(self, line: str) -> str:
        """One line of its output, for someone who watches: any number of lines. Never raises."""

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        """Standard output and error, mixed. Its middle or end may be missing. Never raises."""
