"""An intent, and the command that carries it."""

from dataclasses import dataclass, field
from datetime import datetime
from threading import Lock
from typing import Self, dataclass_transform

from toedac.domain.work import Actor

_MADE: set[type] = set()
_MAKING = Lock()


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Intent:
    """What is asked. Each kind is a frozen dataclass, which is made when it is first used."""

    def __new__(cls, *values: object, **named: object) -> Self:
        if cls not in _MADE:  # To make them all would take a tenth of a command's time.
            with _MAKING:
                for kind in reversed(cls.__mro__[:-2]):
                    _MADE.add(kind if kind in _MADE else dataclass(frozen=True)(kind))
        return super().__new__(cls)


@dataclass(frozen=True)
class Command:
    """An intent, with who asks and when."""

    id: str
    at: datetime
    actor: Actor
    intent: Intent
    epoch: int | None = None
    """The session of the runner that issues it."""
