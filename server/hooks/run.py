"""One call of the hook. Whatever goes wrong, the agent carries on."""

import json
import os
import sys
from collections.abc import Callable

from toedac.domain.errors import ToedacError
from toedac.domain.text import shorten
from toedac.files import read_hook_event
from toedac.server.hooks.deadline import Deadline
from toedac.server.hooks.event import HookEvent
from toedac.server.hooks.setup import QUICK, Setup

_GATED = ("UserPromptSubmit", "Stop")


def run_hook(read_setup: Callable[[], Setup]) -> None:
    deadline = Deadline(QUICK)
    try:
        _handle(read_setup, deadline)
    except Exception as error:  # noqa: BLE001
        why = shorten(str(error) if isinstance(error, ToedacError) else repr(error), 500)
        print(f"toedac hook: {why}", file=sys.stderr)
        deadline.answer(deadline.excuse and _unchecked(why))


def _handle(read_setup: Callable[[], Setup], deadline: Deadline) -> None:
    # Not pydantic's parser, which refuses the lone surrogates that cut output can hold.
    sent = json.loads(read_hook_event())
    event = HookEvent.model_validate(sent)
    # An agent that the engine has started is checked by the engine.
    gated = event.hook_event_name in _GATED and "TOEDAC_TASK" not in os.environ
    error = None if gated else event.failure()
    if not (gated or error):
        return
    deadline.excuse = _unchecked("its time ran out") if gated else {}
    setup = read_setup()
    deadline.allow(min(QUICK, setup.timeout))

    from toedac.server.hooks.handlers import Handlers
    from toedac.service import opened

    with opened(patience=0) as service:
        handlers = Handlers(service, setup, event)
        if error:
            deadline.answer(handlers.failed(error))
            return
        service.history.tasks(limit=1)  # A database that is away must not take the checks' time.
        deadline.allow(setup.timeout)
        stops = event.hook_event_name == "Stop"
        deadline.answer(handlers.stopping() if stops else handlers.prompted())
        if stops and setup.learn:
            deadline.allow(QUICK / 2)
            handlers.learn()


def _unchecked(why: str) -> dict[str, object]:
    return {"systemMessage": f"toedac did not check the work: {why}"}
