"""Turning what agents count into the usage of one turn."""

from collections.abc import Iterable

from toedac.domain.helpers import Usage
from toedac.engine.reasoning.agent import TurnRequest
from toedac.reasoners.agents.output import Data


def tokens(records: Iterable[Data], *keys: str) -> int | None:
    counts = [n for record in records for key in keys if (n := record[key].count) is not None]
    return sum(counts) if counts else None


def share(
    turn: TurnRequest, conversation: str | None, total: Usage, seen: Usage | None = None
) -> Usage:
    """This turn's part of a conversation's total, and at least what it was ``seen`` to spend.

    That part includes whatever earlier turns spent and could not report.
    """
    known = turn.conversation
    before = known.usage if known and conversation in (None, known.id) else Usage()
    return Usage.model_validate(
        {
            name: _part(getattr(total, name), getattr(before, name), getattr(seen, name, None))
            for name in Usage.model_fields
        }
    )


def _part(total: float | None, before: float | None, seen: float | None) -> float | None:
    if total is None:
        return seen
    growth = round(total - (before or 0), 9)
    if seen is not None:
        return max(growth, seen)
    return growth if growth >= 0 else total  # The agent has started to count anew.
