"""Who drives a task: the latest session's runner, for as long as it is alive."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from toedac.domain.base import format_duration
from toedac.domain.commands import StartSession
from toedac.domain.errors import Refused, ToedacError, Unavailable
from toedac.domain.state import TaskState
from toedac.domain.work import Process
from toedac.engine.session.journal import Journal, Overtaken
from toedac.execution.processes.identity import describe
from toedac.execution.processes.runners import seconds_held
from toedac.storage.ids import new_id
from toedac.storage.leases import Leases


class Taken(Refused):
    """A live runner has the task."""


def require_free(state: TaskState, leases: Leases) -> None:
    session = state.session
    if session and (left := seconds_held(session.runner, leases)):
        runner = session.runner
        raise Taken(
            f"task {state.id} is already being run by process {runner.pid} on "
            f"{runner.host.partition('/')[0]} (session {session.epoch}); if that has frozen, "
            f"resume can take over in {format_duration(left)}"
        )


@contextmanager
def owning(
    journal: Journal, leases: Leases, seconds: float, by_worker: bool = False
) -> Iterator[Process]:
    """Start a session, and keep its lease alive."""
    require_free(journal.state, leases)
    runner = describe(os.getpid(), new_id())
    # The lease comes first, so that nobody can see the session without one.
    leases.renew(runner.mark, seconds)
    over, reachable = threading.Event(), True

    def beat() -> None:
        while not over.wait(seconds / 4):
            with suppress(ToedacError):  # The runner itself will report a lost database.
                leases.renew(runner.mark, seconds)

    heart = threading.Thread(target=beat, name="toedac-heartbeat", daemon=True)
    heart.start()
    try:
        _start_session(journal, leases, runner, by_worker)
        yield runner
    except Unavailable:
        reachable = False
        raise
    finally:
        over.set()
        heart.join(1)
        if reachable:
            with suppress(ToedacError):
                leases.drop(runner.mark)


def _start_session(journal: Journal, leases: Leases, runner: Process, by_worker: bool) -> None:
    epoch = journal.state.epoch
    journal.issue(StartSession(runner, epoch, by_worker))
    try:
        journal.commit()
    except Overtaken:
        require_free(journal.state, leases)
        raise
    journal.begin(epoch + 1)
