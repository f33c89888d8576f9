"""`call`: a Python function, in the runner's own process where that is the runner's alone."""

import importlib
import json
import os
import shlex
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from toedac.domain.commands import StartAttempt
from toedac.domain.plan import Action
from toedac.domain.state import TaskState
from toedac.domain.text import map_text
from toedac.domain.work import AttemptKey
from toedac.engine.actions.command import run_command
from toedac.engine.actions.registered import PREFIX, is_registered
from toedac.engine.actions.result import AttemptResult
from toedac.engine.session.context import Context
from toedac.engine.session.host import HostProgram
from toedac.execution import faults
from toedac.execution.processes import function
from toedac.execution.processes.caller import CallThread
from toedac.execution.processes.command import Ending
from toedac.execution.processes.identity import end_family
from toedac.execution.processes.spool import Captured
from toedac.execution.processes.surroundings import Surroundings
from toedac.execution.scripts.prepare import refusal
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell
from toedac.execution.waiting import Background
from toedac.storage.files.runtime import short_hash
from toedac.storage.ids import new_id

_ONE_AT_A_TIME = threading.Lock()
_CALLER = CallThread()
_CLEAN_UP_SECONDS = 5
_imported_from: list[Path | None] = [None]


def run_call(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    host = context.runtime.host
    if host and is_registered(action):
        return _run_registered(context, host, action, intent)
    if host or context.machine.sandbox:
        return _run_apart(context, action, intent)
    # The folder, the variables and the standard streams are the whole process's.
    context.watch.until(lambda seconds: _ONE_AT_A_TIME.acquire(timeout=seconds))
    try:
        return _run(context, action, intent)
    finally:
        _ONE_AT_A_TIME.release()


def _run_registered(
    context: Context, host: HostProgram, action: Action, intent: StartAttempt
) -> AttemptResult:
    """The host's folder, variables and streams stay as they are."""
    shell, name = context.machine.shell(intent.key), action.command.removeprefix(PREFIX)
    context.journal.commit(intent)
    faults.reach("released")
    hosted = host.prepare(name)
    call = Background(
        lambda: function.outputs_of(name, hosted.run(_arguments(action, shell)), action.outputs)
    )
    try:
        finished = context.watch.until(call.finished, action.timeout)
    finally:
        if not call.finished() and hosted.cancel():
            call.finished(_CLEAN_UP_SECONDS)
        _abandon(call, call_mark(context.state, intent.key))
    if call.error:
        context.watch.listen()
    return _result(call, finished, action, Captured())


def _run_apart(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    """In a process of its own, since the runner's is outside the sandbox, or is the host's."""
    text = as_command(action, context.machine.shell(intent.key))
    plain = action.model_copy(update={"run": text, "call": None})
    return returned_by(run_command(context, plain, intent))


def as_command(action: Action, shell: Shell) -> str:
    try:
        asked = {
            "name": action.command,
            "arguments": _arguments(action, shell),
            "outputs": action.outputs,
            "path": [] if shell.sandbox else [str(Path(p).absolute()) for p in sys.path],
        }
    except Unrevealable as error:
        return refusal(str(error))
    request = shell.scratch(new_id(), json.dumps(asked).encode())
    script = os.path.realpath(function.__file__)
    return shlex.join(["exec", sys.executable, "-uP", script, str(request)])


def returned_by(result: AttemptResult) -> AttemptResult:
    """That command answers in JSON."""
    result = replace(result, bad_output=None)
    with suppress(ValueError, AttributeError):
        written = json.loads(result.command.written) if result.command else {}
        return replace(result, values={name: str(value) for name, value in written.items()})
    return replace(result, values={})


def _run(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    shell, key = context.machine.shell(intent.key), intent.key
    context.journal.commit(intent)
    faults.reach("released")
    earlier = _imported_from[0]
    if earlier and (key.number > 1 or key.round > 1 or shell.folder != earlier):
        _forget_modules_in(earlier)
    _imported_from[0], mark = shell.folder, call_mark(context.state, key)
    with Surroundings(shell.environment) as surroundings:
        try:
            surroundings.take_on(shell.folder, shell.revealed_variables(), f"{shell.mark} {mark}")
        except (OSError, Unrevealable) as error:
            return AttemptResult(Ending(error=f"cannot start: {error}"))
        call = Background(
            lambda: function.invoke(action.command, _arguments(action, shell), action.outputs),
            _CALLER.start,
        )
        try:
            finished = context.watch.until(call.finished, action.timeout)
        finally:
            _abandon(call, mark)
        return _result(call, finished, action, surroundings.printed())


def _result(
    call: Background[Any], finished: bool, action: Action, printed: Captured
) -> AttemptResult:
    if not finished:
        return AttemptResult(Ending(timeout=action.timeout), printed)
    if call.error and not (isinstance(call.error, SystemExit) and not call.error.code):
        return AttemptResult(Ending(error=_traceback(call.error)), printed)
    return AttemptResult(output=printed, values={} if call.error else call.result)


def _arguments(action: Action, shell: Shell) -> dict[str, Any]:
    return dict(map_text(action.arguments, lambda text: shell.expand(text, strict=False)))


def _abandon(call: Background[Any], mark: str) -> None:
    """A thread cannot be killed. It gets an exception at its next line, and loses its processes."""
    if not call.finished():
        _CALLER.abandon(call.thread)
        end_family(mark)
        call.finished(0.2)


def _traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    ours = tuple(str(Path(file).parents[1]) for file in (__file__, function.__file__))
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
    return "".join(summary.format()).strip()


def _forget_modules_in(folder: Path) -> None:
    """A fix may edit the function's file, and another workspace may have one of the same name."""
    importlib.invalidate_caches()
    inside, installed = os.path.join(folder, ""), os.path.join(sys.prefix, "")  # noqa: PTH118
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        own = isinstance(file, str) and file.startswith(inside) and not file.startswith(installed)
        if own and name.partition(".")[0] not in ("toedac", "__main__"):
            # Bytecode is trusted by the second and the size, which a quick edit may leave alone.
            with suppress(OSError, KeyError, TypeError):
                Path(vars(module)["__cached__"]).unlink()
            del sys.modules[name]


def call_mark(state: TaskState, key: AttemptKey) -> str:
    """Carried by the processes that a function starts."""
    return short_hash(key.idempotency_key(state.id), key.number)
