"""Finding what tasks have left running: their services, and what commands put in the background."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import psutil

from toedac.domain import events as ev
from toedac.domain.errors import NotFound
from toedac.domain.phases import name_of, step_for
from toedac.domain.services import started_services
from toedac.domain.state import TaskState
from toedac.domain.text import clean
from toedac.domain.work import Process
from toedac.engine.recovery.services import stopped_by_plan
from toedac.engine.session.ownership import Taken, require_free
from toedac.execution.processes.ancestry import task_mark, tasks_among
from toedac.execution.processes.identity import age, family, is_alive, live_marks, this_host
from toedac.projections.timeline import step_of
from toedac.rows import RunningService
from toedac.storage.log import Log


class StartedCommand(NamedTuple):
    step: str
    command: str
    process: Process
    at: datetime
    log: str | None = None


class Leftover(NamedTuple):
    row: RunningService
    launch: StartedCommand


def tasks_to_look_at(log: Log) -> Iterator[TaskState]:
    """Marks find all that is here, but for a service that has cleared its environment."""
    served = {task for task, process in log.service_processes() if is_alive(process) is not False}
    for task in served | set(map(clean, tasks_among(live_marks()))):
        with suppress(NotFound):  # It is another database's.
            yield log.load(task).state


def left_by(log: Log, states: Iterable[TaskState]) -> list[Leftover]:
    """The oldest first."""
    found: list[Leftover] = []
    marks, replaced = live_marks(), set()
    for state in states:
        services = _services(state)
        kept = state.heritage.services if state.heritage else {}
        replaced |= {
            old.mark
            for name, process in services.items()
            if name in kept and (old := kept[name].process) and old.host == process.host
        }
        if (services or task_mark(state.id) in marks) and not log.is_imported(state.id):
            found += _of_task(log, state, services, marks)
    standing = (each for each in found if each.row.here or each.row.id not in replaced)
    return sorted(standing, key=lambda each: each.row.since)


def _of_task(
    log: Log, state: TaskState, services: dict[str, Process], marks: set[str]
) -> Iterator[Leftover]:
    launches, stopped = _launches(log, state.id)
    in_use = _is_at_work(log, state)
    for launch in launches:
        process, name = launch.process, name_of(launch.step)
        declared, here = services.get(name) == process, process.host == this_host()
        if in_use and process in state.effects.values():
            continue
        members = []
        if here and (declared or process.mark in marks):
            members = sorted(family(process.mark, process), key=age)
        elsewhere = declared and not here and process.mark not in stopped
        if members or (elsewhere and _may_be_up(state, launch)):
            row = RunningService(
                id=process.mark,
                task=state.id,
                thread=state.thread,
                goal=state.spec.target.goal,
                action=name,
                command=launch.command,
                declared=declared,
                pid=members[0].pid if members else process.pid,
                program=_program(members),
                host=process.host.partition("/")[0],
                here=here,
                in_use=in_use,
                since=launch.at,
                log=launch.log,
            )
            yield Leftover(row, launch)


def _services(state: TaskState) -> dict[str, Process]:
    progress = ((a.id, state.progress(step_for("action", a.id))) for a in state.graph.services)
    return {name: each.service for name, each in progress if each.service}


def _launches(log: Log, task: str) -> tuple[list[StartedCommand], set[str]]:
    """All the commands that it has started, and the marks of those that the owner has stopped."""
    launches: list[StartedCommand] = []
    latest: dict[str | None, int] = {}
    stopped = set()
    for record in log.records(task):
        event, step = record.data, step_of(record.data)
        if isinstance(event, ev.AttemptStarted | ev.FixStarted | ev.UndoStarted):
            latest.pop(step, None)
            if step and event.process:
                latest[step] = len(launches)
                launches.append(StartedCommand(step, event.command, event.process, record.at))
        elif isinstance(event, ev.AttemptFinished | ev.FixFinished | ev.UndoFinished):
            if (place := latest.pop(step, None)) is not None:
                launches[place] = launches[place]._replace(log=event.log)
        elif isinstance(event, ev.ServiceStopped):
            stopped.add(event.process.mark)
    return launches, stopped


def _is_at_work(log: Log, state: TaskState) -> bool:
    """A parent may be using the service of a child that has completed."""
    try:
        require_free(state, log.leases)
    except Taken:
        return True
    return bool(state.parent and _is_at_work(log, log.load(state.parent).state))


def _may_be_up(state: TaskState, launch: StartedCommand) -> bool:
    """As far as the log can tell of a service on another machine."""
    action, up = state.action(name_of(launch.step)), state.progress(launch.step).up
    same_name = launch.process.host.partition("/")[0] == socket.gethostname()
    rebooted = same_name and launch.at.timestamp() < psutil.boot_time()
    enclosed = state.spec.grant.sandbox and not state.session
    ended = rebooted or enclosed or state.stopping or stopped_by_plan(state, action)
    return bool(up and up.own and not ended and action in started_services(state))


def _program(members: list[psutil.Process]) -> str | None:
    """Only its name: its arguments may hold a secret that this process does not know."""
    for member in members:
        with suppress(psutil.Error):
            return clean(member.name())
    return None
