"""pause, cancel and amend."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Inputs, Json, TaskId, connect, pairs
from toedac.cli.output import notice

commands = typer.Typer()


@commands.command()
def pause(task: TaskId, json: Json = False) -> None:
    """Stop a task for now, with its children. The running command is ended."""
    from toedac.cli.session import tell

    with connect() as service:
        if tell(service, lambda tasks: tasks.pause(task), json).status in ("running", "sleeping"):
            notice("the pause is recorded, and the task's runner has yet to notice it")


@commands.command()
def cancel(
    task: TaskId,
    again: Annotated[
        bool, typer.Option("--again", help="Run the undos that failed or were cut off once more.")
    ] = False,
    json: Json = False,
) -> None:
    """End a task and its unfinished children for good: stop their work, and run `undo`.

    Of a task that has ended, it runs the undos that are still owed. The exit code is 1 if one is
    left owed or unknown, or fails under --again.
    """
    from toedac.cli.session import tell
    from toedac.domain.state import FINAL

    with connect() as service:
        report = tell(service, lambda tasks: tasks.cancel(task, again), json)
    if report.status not in FINAL:
        notice("the cancel is recorded, and the task's runner is still winding it up")
    raise typer.Exit(1 if any(again or undo.left for undo in report.failed_undos) else 0)


@commands.command()
def amend(
    task: TaskId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The task as it should be now.")],
    inputs: Inputs = None,
    json: Json = False,
) -> None:
    """Replace the file of a task that is not running. This runs nothing; `resume` goes on."""
    from toedac.cli.session import tell

    with connect() as service:
        tell(service, lambda tasks: tasks.amend(task, file, pairs("--set", inputs)), json)
