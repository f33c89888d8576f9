"""A program that runs the engine as a library: its functions, and its way to ask for a pause."""

import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any

from toedac.execution.waiting import Waiter

if TYPE_CHECKING:
    import asyncio


class HostProgram:
    """For one session. It is made in the caller's thread, whose context variables it passes on."""

    def __init__(
        self,
        functions: Mapping[str, Callable[..., Any]],
        loop: "asyncio.AbstractEventLoop | None" = None,
    ) -> None:
        self.functions, self._loop, self._variables = dict(functions), loop, copy_context()
        self._watch: Waiter | None = None
        self._pausing = False

    def attend(self, watch: Waiter) -> None:
        self._watch = watch
        if self._pausing:
            watch.signalled = True

    def pause(self) -> None:
        """What Ctrl-C does to the command. From any thread, also before the session has begun."""
        self._pausing = True
        if self._watch:
            self._watch.signalled = True

    def prepare(self, name: str) -> "HostedCall":
        return HostedCall(self.functions[name], self._loop, self._variables.copy(), self.pause)


class HostedCall:
    def __init__(
        self,
        function: Callable[..., Any],
        loop: "asyncio.AbstractEventLoop | None",
        variables: Context,
        pause: Callable[[], None],
    ) -> None:
        self._function, self._loop, self._variables = function, loop, variables
        self._pause = pause
        self._task: asyncio.Task[Any] | None = None
        self._cancelled = threading.Event()

    def run(self, arguments: Mapping[str, Any]) -> object:
        """Blocks. A coroutine runs on the host's loop, or else on one of its own."""
        return self._variables.run(self._run, arguments)

    def cancel(self) -> bool:
        """Whether there was a coroutine to cancel."""
        self._cancelled.set()
        if task := self._task:
            with suppress(RuntimeError):  # Its loop has closed.
                task.get_loop().call_soon_threadsafe(task.cancel)
        return task is not None

    def _run(self, arguments: Mapping[str, Any]) -> object:
        import asyncio

        result = self._function(**arguments)
        if not inspect.isawaitable(result):
            return result
        if self._loop is None:
            value, error = asyncio.run(self._settled(result))
        else:
            value, error = asyncio.run_coroutine_threadsafe(
                self._settled(result), self._loop
            ).result()
        if error:
            raise error
        return value

    async def _settled(self, awaited: Awaitable[object]) -> tuple[object, BaseException | None]:
        import asyncio

        self._task = asyncio.current_task()
        if self._cancelled.is_set():
            self.cancel()
        try:
            return await awaited, None
        except BaseException as error:  # noqa: BLE001  SystemExit would stop the host's loop.
            if self._task and self._task.cancelling() and not self._cancelled.is_set():
                self._pause()  # The host is shutting its loop down.
            return None, error
