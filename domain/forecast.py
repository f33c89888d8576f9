"""What Estimate learnt from earlier tasks."""

from toedac.domain.base import Model
from toedac.domain.failures import Lookup


class SimilarTask(Model):
    """An earlier task with a goal like this one."""

    task: str
    """Its id."""
    goal: str
    """Its goal, shortened."""
    similarity: float
    """How alike the goals are, from 0 to 1."""
    status: str
    """How it ended."""
    seconds: float
    """Its running time."""


class LikelyFailure(Model):
    """A failure that similar tasks met."""

    failure_class: str
    """Its class."""
    headline: str
    """Its most telling line."""
    tasks: int
    """How many of the similar tasks met it."""
    fix: str | None = None
    """The remembered fix that ranks first for it."""
    tried: int = 0
    """How often that fix was tried on it."""
    recovered: int = 0
    """How often that worked."""


class Forecast(Model):
    """The answer of the experience base to a goal."""

    lookup: Lookup
    """How experience was searched."""
    similar: tuple[SimilarTask, ...] = ()
    """The nearest tasks, nearest first."""
    failures: tuple[LikelyFailure, ...] = ()
    """What went wrong in them, commonest first."""
    tasks: int = 0
    """How many similar tasks the figures below rest on."""
    chance: float | None = None
    """The chance of completing: their share, weighted by similarity and drawn towards a half."""
    seconds: float | None = None
    """The median running time of those that completed, or of all if none did."""
    tokens: int | None = None
    """The median of their tokens."""
    usd: float | None = None
    """The median of their cost."""
