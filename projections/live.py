"""What the agents of a task are printing, for those who do not run it."""

from collections.abc import Iterator

from toedac.domain.base import Model
from toedac.domain.text import count


class AgentOutput(Model):
    """The latest lines of an agent that is at work. They are trace, and masked."""

    task: str
    """The task, or one of its descendants."""
    action: str
    """The action; deploy/build is one in a child."""
    turn: str
    """Tells this turn from the action's others."""
    total: int
    """How many lines there have been, so that a reader can tell which are new."""
    lines: tuple[str, ...]
    """The last of them."""


class OutputReader:
    """Remembers what it has seen of each turn."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def news(self, outputs: list[AgentOutput]) -> Iterator[tuple[str, list[str]]]:
        """By action."""
        for output in outputs:
            if (new := output.total - self._seen.get(output.turn, 0)) > 0:
                self._seen[output.turn], missed = output.total, new - len(output.lines)
                notes = [f"[… {count(missed, 'line')} skipped …]"] if missed > 0 else []
                yield output.action, [*notes, *output.lines[-new:]]
