"""What a worker's runner does with one task."""

import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from toedac.domain import commands as cmd
from toedac.domain.errors import BadInput, Refused, Superseded, ToedacError, Unavailable
from toedac.domain.events import AttemptFinished, Event, SessionStarted
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.text import clean, shorten
from toedac.engine.recovery.crashes import settle_lost_effects
from toedac.engine.runner import TaskRunner, require_at_hand
from toedac.engine.session.context import Context, Runtime
from toedac.engine.session.host import HostProgram
from toedac.engine.session.notify import tell_owner
from toedac.engine.session.ownership import Taken
from toedac.engine.session.questions import new_request
from toedac.engine.session.watch import Watch
from toedac.execution.secrets.vault import vault_for
from toedac.storage.database import is_database_fault, is_lost_connection
from toedac.workers.spawning import Message, WorkerPipe
from toedac.workers.sweep import needs_worker

_HAND_BACK = cmd.Pause("queued", "pending")
_CLOCKS_DIFFER = timedelta(seconds=1)


def run(runtime: Runtime, order: Message, line: WorkerPipe) -> None:
    """It sends any number of `began`, `notice` and `advanced`, and then how the session went:
    `ended`, `idle`, `unable` (here), `cut_off` (by a takeover or an outage) or `failed`."""
    state = runtime.log.load(order["task"]).state
    asleep = state.wakes and state.wakes > datetime.now(UTC) + _CLOCKS_DIFFER
    if asleep or state.queue not in order["queues"] or not needs_worker(runtime.log, state):
        line.send(idle=True)
        return
    if state.session:  # A `call` may have crashed the last runner, so calls now run apart.
        runtime = replace(runtime, host=HostProgram({}))

    def hear(path: tuple[str, ...], record: Record[Event]) -> None:
        if not path and isinstance(record.data, SessionStarted):
            line.send(began=shorten(state.spec.target.goal, 80), takeover=record.data.takeover)
        elif isinstance(record.data, AttemptFinished):
            line.send(advanced=True)

    sessions = TaskRunner(runtime, hear, worker=partial(_attend, line))
    try:
        state = _drive(sessions, state, order["obstacle"])
    except Taken:
        line.send(idle=True)
    except Superseded as error:
        line.send(cut_off=str(error))
    except (ToedacError, OSError) as error:
        line.send(**{_kind_of(error): str(error)})
    else:
        line.send(ended=state.status, reason=state.reason)


def _kind_of(error: Exception) -> str:
    if isinstance(error, Unavailable) and is_database_fault(error):
        return "cut_off" if is_lost_connection(error) else "failed"
    # A refusal most often means that the owner's word came in between.
    return "failed" if isinstance(error, Refused) else "unable"


def _attend(line: WorkerPipe, watch: Watch) -> None:
    watch.on_worker = True
    line.on_recall = partial(watch.leave, _HAND_BACK)
    if line.recalled:
        line.on_recall()


def _drive(sessions: TaskRunner, state: TaskState, obstacle: str | None) -> TaskState:
    if obstacle is None:
        if not state.held:  # Even to wind up, since another worker may have what that needs.
            require_at_hand(state, vault_for(state))
        return sessions.drive(state.id, pause=state.held)
    if (state.stopping or state.rejection) and not state.session:
        try:
            return sessions.drive(state.id)
        except (BadInput, Unavailable) as error:
            if isinstance(error, Refused):
                raise
    return sessions.visit(state.id, partial(_tell_owner, obstacle))


def _tell_owner(obstacle: str, context: Context) -> None:
    settle_lost_effects(context, "the runner was cut off")
    state, host = context.state, socket.gethostname()
    why = context.machine.vault.mask(clean(f'no worker of the queue "{state.queue}" can run it'))
    cause = context.machine.vault.mask(shorten(clean(f"On {host}: {obstacle}"), 1000))
    if state.stopping or state.held:
        context.issue(cmd.Pause("no_worker"))
    elif state.rejection or state.spec.recovery.escalate == "fail":
        context.issue(cmd.Fail("rejected" if state.rejection else "no_worker", f"{why}. {cause}"))
        context.issue(_HAND_BACK)
    else:
        context.issue(cmd.Ask(new_request([why, cause], "no_worker", kind="input")))
        tell_owner(context)
        context.issue(cmd.Wait(tuple(context.state.requests)))
    context.journal.commit()
