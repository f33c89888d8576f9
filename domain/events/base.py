"""What every event has."""

from collections.abc import Iterator
from typing import Any, ClassVar

from toedac.domain.base import Model
from toedac.domain.checks import CheckResult
from toedac.domain.phases import Phase

EVENTS: dict[str, type["Event"]] = {}
Blobs = Iterator[tuple[str, str]]


class Event(Model):
    name: ClassVar[str]
    schema_version: ClassVar[int]
    belongs_to: ClassVar[Phase | None] = None

    def __init_subclass__(cls, name: str, phase: Phase | None = None, version: int = 1) -> None:
        super().__init_subclass__()
        cls.name, cls.belongs_to, cls.schema_version = name, phase, version
        EVENTS[name] = cls

    @classmethod
    def upcast(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Reshape the data of schema ``version`` into that of the next one.

        A version that only added optional fields or values needs no reshaping.
        """
        if version < 1:
            raise ValueError(f"{cls.name} has no schema version {version}")
        return data

    def moves_to(self) -> Phase | None:
        """The phase that this event puts the task in; None leaves it where it is."""
        return self.belongs_to

    def blobs(self) -> Blobs:
        """A label and a hash for each blob that this event refers to."""
        yield from ()


def cited(label: str, result: CheckResult) -> Blobs:
    return ((f"{label}: {item.name}", item.hash) for item in result.evidence)
