"""Adding to the experience base, and curating it. Each batch is a stream of its own."""

from toedac.domain.events.base import Event
from toedac.domain.failures import Remedy, Strategy


class ExperienceReported(Event, name="experience.reported", version=2):
    """Someone says what was tried on a failure. The engine has not checked it."""

    id: str
    """Derived from what is said, so that saying it again adds nothing."""
    origin: str
    """Where it comes from, such as the name of the imported file."""
    project: str
    """The project in which it happened; empty if that is not known."""
    target: str
    """What the work was for."""
    command: str
    """What failed; empty if that is not known."""
    error: str
    """The masked error text, from which class and fingerprint can be recomputed."""
    failure_class: str
    """Its kind, as the report or else the rules named it."""
    fingerprint: str
    """Equal for failures that have one cause."""
    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """The command, if the strategy has one."""
    recovered: bool
    """Whether it is said to have worked."""


class ExperienceTrusted(Event, name="experience.trusted"):
    """The owner vouches for a reported record, which then counts like a verified one."""

    id: str
    """The record."""


class ExperienceRetracted(Event, name="experience.retracted", version=2):
    """The owner withdrew a record, and with it its fix for that failure; or a template."""

    id: str
    """The record."""
    reason: str | None = None
    """Why, for people."""
    template: bool = False
    """Whether the record stays, and the template that it taught is withdrawn."""
