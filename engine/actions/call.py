"""`call`: a Python function, in the runner's own process."""

import ctypes
import importlib
import inspect
import io
import json
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import reduce
from pathlib import Path
from typing import Any

from toedac.domain.base import format_duration
from toedac.domain.commands import StartAttempt
from toedac.domain.plan import Action
from toedac.domain.state import TaskState
from toedac.domain.text import map_text
from toedac.domain.work import AttemptKey
from toedac.engine import faults
from toedac.engine.actions.outcome import Outcome
from toedac.engine.context import Context
from toedac.engine.processes.identity import MARKS, end_family
from toedac.engine.processes.keeper import PIECE
from toedac.engine.processes.spool import Captured
from toedac.engine.secrets import Unrevealable
from toedac.engine.site import Site
from toedac.engine.watch import Background
from toedac.storage.runtime import short_hash


class _Abandoned(BaseException):
    """Raised inside a function that has run out of time."""


class _Printed(io.RawIOBase):
    """Keeps the head and tail of what a function prints."""

    def __init__(self) -> None:
        self._kept, self._size = bytearray(), 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._kept += data
        self._size += len(data)
        if len(self._kept) > 3 * PIECE:
            del self._kept[PIECE:-PIECE]
        return len(data)

    def captured(self) -> Captured:
        part = Captured.of(bytes(self._kept))
        if self._size > len(self._kept):
            part = Captured(bytes(self._kept[:PIECE]), bytes(self._kept[-PIECE:]))
        return Captured(part.head, part.tail, self._size)


def run_call(context: Context, action: Action, intent: StartAttempt) -> Outcome:
    site = context.site(intent.key)
    context.issue(intent)
    context.journal.commit()
    faults.reach("released")
    printed = _Printed()
    text = io.TextIOWrapper(printed, "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
    with ExitStack() as stack:
        try:
            stack.enter_context(_inside(site, call_mark(context.state, intent.key)))
        except (OSError, Unrevealable) as error:
            return Outcome(Captured(), f"cannot start: {error}")
        stack.enter_context(redirect_stdout(text))
        stack.enter_context(redirect_stderr(text))
        call = Background(lambda: _call(action, site))
        try:
            finished = context.watch.until(call.finished, action.timeout)
        finally:
            _abandon(call, call_mark(context.state, intent.key))
    if not finished:
        ending = f"timed out after {format_duration(action.timeout or 0)}"
        return Outcome(printed.captured(), ending)
    if call.error and not (isinstance(call.error, SystemExit) and not call.error.code):
        _forget_modules_in(site.folder)
        return Outcome(printed.captured(), _traceback(call.error))
    result = None if call.error else call.result
    return Outcome(printed.captured(), values=_values(result, action))


def _call(action: Action, site: Site) -> Any:
    module, _, name = action.command.partition(":")
    function: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    result = function(**map_text(action.arguments, lambda text: site.expand(text, strict=False)))
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(f"{action.command} is a generator, so calling it did nothing")
    return result


@contextmanager
def _inside(site: Site, mark: str) -> Iterator[None]:
    """Give the process a command's surroundings: its folder and its variables."""
    variables = site.revealed_variables() | {MARKS: f"{os.environ.get(MARKS, '')} {mark}"}
    before = {name: os.environ.get(name) for name in variables}
    with chdir(site.folder):
        os.environ.update(variables)
        sys.path.insert(0, str(site.folder))
        try:
            yield
        finally:
            if str(site.folder) in sys.path:
                sys.path.remove(str(site.folder))
            for name, value in before.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})


def _abandon(call: Background[Any], mark: str) -> None:
    """A thread cannot be killed. It gets an exception at its next line, and loses its processes."""
    if call.thread.is_alive():
        thread = ctypes.c_ulong(call.thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Abandoned))
        end_family(mark)
        call.finished(0.2)


def _traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    engine = str(Path(__file__).parent.parent)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(engine)]
    return "".join(summary.format()).strip()


def _forget_modules_in(folder: Path) -> None:
    """A fix may edit the function's file, or install what it lacked."""
    importlib.invalidate_caches()
    for name, module in list(sys.modules.items()):
        file = Path(vars(module).get("__file__") or "/") if inspect.ismodule(module) else Path("/")
        own = file.is_relative_to(folder) and not file.is_relative_to(sys.prefix)
        if own and name.partition(".")[0] not in ("toedac", "__main__"):
            del sys.modules[name]


def _values(result: Any, action: Action) -> dict[str, str]:
    given = result if isinstance(result, Mapping) else {}
    return {
        name: value if isinstance(value := given[name], str) else json.dumps(value, default=str)
        for name in action.outputs
        if name in given
    }


def call_mark(state: TaskState, key: AttemptKey) -> str:
    """Carried by the processes that a function starts."""
    return short_hash(key.idempotency_key(state.id), key.number)
