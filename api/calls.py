"""The engine inside a host program. Each call has a thread of its own, which catches no signal."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from toedac.app import App
from toedac.domain.errors import Refused
from toedac.domain.events import Event
from toedac.domain.record import Record
from toedac.domain.text import SHORT_ID, safe
from toedac.engine.session.host import HostProgram
from toedac.projections.narrate import narrate

T = TypeVar("T")
LOGGER = logging.getLogger("toedac")


class ClientCalls:
    def __init__(self, app: App) -> None:
        self.functions: dict[str, Callable[..., Any]] = {}
        self._app, self._closed = app, False
        self._calls: dict[HostProgram, Future[Any]] = {}
        self._here = threading.local()
        self._lock, self._opening = threading.Lock(), threading.Lock()

    @property
    def app(self) -> App:
        """For the call that this thread carries out."""
        with self._opening:
            self._app.prepare()
            if server := self._app.address.server:
                server.lift_stop()  # A call is as deliberate as a new command.
        return self._app.hosted(self._here.host)

    def call(self, work: Callable[[], T]) -> T:
        if hasattr(self._here, "host"):
            return work()
        host = HostProgram(self.functions)
        result = self._begin(host, work)
        try:
            return result.result()
        except BaseException:  # KeyboardInterrupt, or whatever the host's own handlers raise.
            host.pause()
            result.exception()
            raise

    async def call_async(self, work: Callable[[], T]) -> T:
        host = HostProgram(self.functions, asyncio.get_running_loop())
        result = asyncio.wrap_future(self._begin(host, work))
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            host.pause()
            with suppress(Exception):
                await asyncio.shield(result)
            raise

    def close(self) -> None:
        with self._lock:
            self._closed, calls = True, dict(self._calls)
        for host in calls:
            host.pause()
        for result in calls.values():
            result.exception()
        self._app.close()

    def _begin(self, host: HostProgram, work: Callable[[], T]) -> Future[T]:
        result: Future[T] = Future()
        result.set_running_or_notify_cancel()

        def carry_out() -> None:
            self._here.host = host
            try:
                result.set_result(work())
            except BaseException as error:  # noqa: BLE001  It is handed to whoever waits.
                result.set_exception(error)
            with self._lock:
                del self._calls[host]

        with self._lock:
            if self._closed:
                raise Refused("this client is closed; make a new one")
            # A daemon, so that a host that exits is not held up. That counts as a crash.
            threading.Thread(target=carry_out, name="toedac-call", daemon=True).start()
            self._calls[host] = result
        return result


def tell(path: tuple[str, ...], record: Record[Event]) -> None:
    if LOGGER.isEnabledFor(logging.INFO):
        subject, summary = narrate(record)
        LOGGER.info("%s %s: %s", record.stream[:SHORT_ID], safe(subject), safe(summary))
