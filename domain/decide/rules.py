"""The register of rules: for each intent, who may issue it and what it causes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from toedac.domain.commands import Intent
from toedac.domain.errors import Refused
from toedac.domain.events import Event
from toedac.domain.state import TaskState

Events = Iterator[Event]
T = TypeVar("T", bound=Intent)


@dataclass(frozen=True)
class Rule:
    apply: Callable[[TaskState, Any, datetime], Events]
    roles: tuple[str, ...]
    in_session: bool
    while_stopping: bool
    when_final: bool


RULES: dict[type[Intent], Rule] = {}


def rule(
    intent: type[T],
    roles: tuple[str, ...] = ("engine",),
    in_session: bool = True,
    while_stopping: bool = False,
    when_final: bool = False,
) -> Callable[[Callable[[TaskState, T, datetime], Events]], None]:
    def register(apply: Callable[[TaskState, T, datetime], Events]) -> None:
        RULES[intent] = Rule(apply, roles, in_session, while_stopping, when_final)

    return register


def require_detached(state: TaskState) -> None:
    require(
        not state.attached,
        f"task {state.id} is a command of `toedac exec`, which alone can run it; "
        "`toedac cancel` ends it",
    )


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)
