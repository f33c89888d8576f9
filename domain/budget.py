"""What a task may spend, and what it has spent."""

from typing import Literal

from pydantic import Field

from toedac.domain.base import Duration, Model
from toedac.domain.helpers import Usage

MAX_DEPTH = 30
Limit = Literal["time", "rounds", "depth", "children", "tokens", "usd"]


class Budget(Model):
    """How much a task may spend before it asks."""

    attempts: int = Field(default=5, ge=1)
    """Attempts for each step. The first counts, and so does a fix command that fails."""
    replans: int = Field(default=2, ge=0)
    """New plans from the reasoner."""
    rounds: int = Field(default=6, ge=1)
    """Rounds of `stop`, or turns of an agent."""
    time: Duration = 7200.0
    """Running time. Waiting for a person or for a rate limit does not count."""
    depth: int = Field(default=3, ge=0, le=MAX_DEPTH)
    """Levels of child tasks."""
    children: int = Field(default=50, ge=0)
    """Child tasks, on all levels together."""
    tokens: int | None = Field(default=None, ge=0)
    """Tokens of models and agents, children's included."""
    usd: float | None = Field(default=None, ge=0)
    """Their cost in US dollars."""


class Spend(Model):
    """The part of a budget that a task shares with its children."""

    tokens: int = 0
    """Of models and agents."""
    usd: float = 0.0
    """Their cost."""
    children: int = 0
    """Tasks created."""

    @classmethod
    def of(cls, usage: Usage) -> "Spend":
        return cls(tokens=usage.tokens, usd=usage.usd or 0.0)

    def plus(self, other: "Spend", sign: int = 1) -> "Spend":
        return Spend(
            tokens=self.tokens + sign * other.tokens,
            usd=round(self.usd + sign * other.usd, 9),
            children=self.children + sign * other.children,
        )
