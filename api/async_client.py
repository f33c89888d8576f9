"""The Python API for asyncio. Nothing in it blocks the event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from toedac.client import Client, F
from toedac.client_parts.base import File

P = ParamSpec("P")
T = TypeVar("T")


def _awaited(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncClient", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        client = self._client
        return await client._calls.call_async(lambda: method(client, *arguments, **keywords))

    return call


class AsyncClient:
    """`Client`, to be awaited. Cancelling a call pauses the task that it runs."""

    def __init__(
        self,
        *,
        home: File | None = None,
        database_url: str | None = None,
        embedding_model: str | None = None,
    ) -> None:
        self._client = Client(home=home, database_url=database_url, embedding_model=embedding_model)

    def action(self, function: F, name: str | None = None) -> F:
        """As `Client.action`. An async function runs on the loop that awaits its task."""
        return self._client.action(function, name)

    run = _awaited(Client.run)
    create = _awaited(Client.create)
    continue_thread = _awaited(Client.continue_thread)
    thread = _awaited(Client.thread)
    resume = _awaited(Client.resume)
    submit = _awaited(Client.submit)
    amend = _awaited(Client.amend)
    fork = _awaited(Client.fork)
    pause = _awaited(Client.pause)
    cancel = _awaited(Client.cancel)
    status = _awaited(Client.status)
    dismiss = _awaited(Client.dismiss)
    services = _awaited(Client.services)
    stop_services = _awaited(Client.stop_services)
    inbox = _awaited(Client.inbox)
    answer = _awaited(Client.answer)
    permissions = _awaited(Client.permissions)
    revoke_permission = _awaited(Client.revoke_permission)
    tasks = _awaited(Client.tasks)
    show = _awaited(Client.show)
    timeline = _awaited(Client.timeline)
    output = _awaited(Client.output)
    evidence = _awaited(Client.evidence)
    compare = _awaited(Client.compare)
    diff = _awaited(Client.diff)
    revert = _awaited(Client.revert)
    recall = _awaited(Client.recall)
    report_handling = _awaited(Client.report_handling)
    strategies = _awaited(Client.strategies)
    compare_strategies = _awaited(Client.compare_strategies)
    uncured = _awaited(Client.uncured)
    trial = _awaited(Client.trial)
    trials = _awaited(Client.trials)
    open = _awaited(Client.open)
    standing = _awaited(Client.standing)
    observe = _awaited(Client.observe)
    estimate = _awaited(Client.estimate)
    plan = _awaited(Client.plan)
    act = _awaited(Client.act)
    fail = _awaited(Client.fail)
    handled = _awaited(Client.handled)
    claim = _awaited(Client.claim)

    async def close(self) -> None:
        """Pause what this client still runs, and close its connections."""
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
