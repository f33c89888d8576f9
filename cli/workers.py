"""submit and worker."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from toedac.cli.flags import TaskFlags, find_thread, with_flags
from toedac.cli.options import Json, Many, Text, connect
from toedac.cli.output import conclude, local_time, notice, safe
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, count

commands = typer.Typer()


@commands.command()
@with_flags()
def submit(
    task: Annotated[
        str,
        typer.Argument(metavar="FILE|GOAL|ID", help="A task file, a goal, or a stored task's id."),
    ],
    flags: TaskFlags,
    queue: Annotated[
        Text, typer.Option(metavar="NAME", help="The queue, if not `default`.")
    ] = None,
    json: Json = False,
) -> None:
    """Leave a task to workers."""
    from toedac.domain.queueing import DEFAULT_QUEUE, queue_name

    queue = None if queue is None else queue_name(queue)
    with connect() as service:
        # With --check, a short word is a goal, though some id may begin with it.
        is_goal = (flags.check or flags.model) and len(task) < SHORT_ID
        if not is_goal and (stored := service.tasks.stored_as(task)):
            if any(vars(flags).values()):
                raise BadInput("a stored task takes only --queue; `toedac amend` changes it")
            report = service.tasks.leave_to_workers(stored, queue)
        else:
            loaded = flags.load(service, task)
            joined, _ = find_thread(service, flags.thread, loaded.spec.target.goal)
            report = service.tasks.submit(loaded, queue, joined)
        conclude(json, report, f"Task {report.id} is in the queue {report.queue}.")
        if report.queue and not service.tasks.has_workers(report.queue):
            named = f" --queue {report.queue}" * (report.queue != DEFAULT_QUEUE)
            notice(f"no worker serves that queue just now; `toedac worker{named}` starts one")


@commands.command()
def worker(
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Tasks at a time; 1 by default.")
    ] = 1,
    queue: Annotated[
        Many, typer.Option(metavar="NAME", help="A queue to serve, in place of `default`.")
    ] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit once every task has ended or needs a person.")
    ] = False,
    json: Json = False,
) -> None:
    """Drive submitted tasks. A signal lets the running ones finish; a second hands them back."""
    from toedac.domain.queueing import DEFAULT_QUEUE, queue_name
    from toedac.workers.runners import WorkerOptions

    queues = list(dict.fromkeys(map(queue_name, queue or [DEFAULT_QUEUE])))

    def tell(task: str, what: str) -> None:
        line = f"{local_time(datetime.now(UTC))}  {task[:SHORT_ID]}  {what}"
        print(safe(line), file=sys.stderr if json else sys.stdout, flush=True)

    with connect() as service:
        sessions = service.upkeep.work(WorkerOptions(queues, concurrency, until_idle, tell, notice))
    told = ", ".join(f"{number} {status}" for status, number in sessions.most_common())
    conclude(
        json,
        {"queues": queues, "sessions": dict(sessions)},
        f"Stopped after {count(sessions.total(), 'session')}{': ' * bool(told)}{told}.",
    )
