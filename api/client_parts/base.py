"""How a method of the client reaches the service."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from toedac.app import App
from toedac.calls import LOGGER, ClientCalls, tell
from toedac.service import Service

C = TypeVar("C", bound="ClientBase")
P = ParamSpec("P")
T = TypeVar("T")
File = str | os.PathLike[str]


class ClientBase:
    def __init__(
        self,
        *,
        home: File | None = None,
        database_url: str | None = None,
        embedding_model: str | None = None,
    ) -> None:
        """Each defaults to its TOEDAC_* variable. Nothing is opened before the first call."""
        given = {"database_url": database_url, "embedding_model": embedding_model}
        self._calls = ClientCalls(App(LOGGER.warning, home=home and os.fspath(home), **given))

    @property
    def _service(self) -> Service:
        return Service(self._calls.app, audience=tell)


def hosted(method: Callable[Concatenate[C, P], T]) -> Callable[Concatenate[C, P], T]:
    @wraps(method)
    def call(self: C, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._calls.call(lambda: method(self, *arguments, **keywords))

    return call
