"""submit and worker."""

import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli import tasks
from toedac.cli.options import Inputs, Json, Many, application
from toedac.cli.output import local_time, notice, print_json, safe, say
from toedac.domain.errors import BadInput, NotFound
from toedac.domain.text import SHORT_ID, count

if TYPE_CHECKING:
    from toedac.app import App

commands = typer.Typer()


@commands.command()
def submit(
    task: Annotated[
        str,
        typer.Argument(metavar="FILE|GOAL|ID", help="A task file, a goal, or a stored task's id."),
    ],
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="The queue, if not `default`.")
    ] = None,
    check: tasks.Checks = None,
    protect: tasks.Protected = None,
    agent: tasks.Agent = None,
    agent_command: tasks.AgentCommand = None,
    model: tasks.ModelName = None,
    base_url: tasks.BaseUrl = None,
    inputs: Inputs = None,
    budget: tasks.Budgets = None,
    allow: tasks.Allowed = None,
    ref: tasks.References = None,
    sandbox: tasks.Sandboxed = False,
    thread: tasks.Thread = None,
    workspace: tasks.Workspace = None,
    json: Json = False,
) -> None:
    """Leave a task to workers."""
    from toedac.domain.queueing import DEFAULT_QUEUE, queue_name
    from toedac.workers.roster import Roster

    given = (check, protect, agent, agent_command, model, base_url, inputs, budget, allow, ref)
    options = tasks.options_of(*given, sandbox)
    queue = None if queue is None else queue_name(queue)
    with application() as app:
        # With --check, a short word is a goal, though some id may begin with it.
        if stored := None if (check or model) and len(task) < SHORT_ID else _stored(app, task):
            if any((*given, sandbox, thread, workspace)):
                raise BadInput("a stored task takes only --queue; `toedac amend` changes it")
            state = app.engine().submit(stored, queue)
        else:
            loaded = tasks.load_task(app, task, options, workspace)
            joined, _ = tasks.find_thread(app, thread, loaded.spec.target.goal)
            created, _ = app.engine().create(loaded, joined, queue or DEFAULT_QUEUE)
            state = app.log.load(created, 2).state
        if json:
            print_json(app.report(state))
        else:
            say(f"Task {state.id} is in the queue {state.queue}.")
        if state.queue and not Roster(app.log.database).serving(state.queue):
            named = f" --queue {state.queue}" * (state.queue != DEFAULT_QUEUE)
            notice(f"no worker serves that queue just now; `toedac worker{named}` starts one")


def _stored(app: "App", name: str) -> str | None:
    if name.isascii() and name.isalnum() and not os.path.isfile(name):  # noqa: PTH113
        with suppress(NotFound):
            return app.log.find_task(name)
    return None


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
    from toedac.workers.wiring import work

    queues = list(dict.fromkeys(map(queue_name, queue or [DEFAULT_QUEUE])))

    def tell(task: str, what: str) -> None:
        line = f"{local_time(datetime.now(UTC))}  {task[:SHORT_ID]}  {what}"
        with suppress(OSError):  # The work goes on even if nobody reads about it any more.
            print(safe(line), file=sys.stderr if json else sys.stdout, flush=True)

    with application() as app:
        sessions = work(app, WorkerOptions(queues, concurrency, until_idle, tell, notice))
    if json:
        print_json({"queues": queues, "sessions": dict(sessions)})
    else:
        told = ", ".join(f"{number} {status}" for status, number in sessions.most_common())
        say(f"Stopped after {count(sessions.total(), 'session')}{': ' * bool(told)}{told}.")
