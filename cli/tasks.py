"""run, resume and validate."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.flags import TaskFlags, find_thread, with_flags
from toedac.cli.options import Json, Quiet, Text, connect
from toedac.cli.output import conclude
from toedac.domain.errors import BadInput
from toedac.domain.text import count

commands = typer.Typer()
FileOrGoal = Annotated[str, typer.Argument(metavar="FILE|GOAL", help="A task file, or a goal.")]


@commands.command()
@with_flags()
def run(task: FileOrGoal, flags: TaskFlags, quiet: Quiet = False, json: Json = False) -> None:
    """Start a new task and drive it."""
    from toedac.cli.session import can_ask, drive

    with connect() as service:
        loaded = flags.load(service, task)
        joined, unfinished = find_thread(service, flags.thread, loaded.spec.target.goal)
        if unfinished and can_ask(json) and typer.confirm("Resume that task instead?"):
            raise typer.Exit(
                drive(service, lambda tasks: tasks.resume_here(unfinished), json, quiet)
            )
        raise typer.Exit(drive(service, lambda tasks: tasks.run(loaded, joined), json, quiet))


@commands.command()
def resume(
    task: Annotated[
        Text, typer.Argument(metavar="[ID]", help="Default: this folder's latest unfinished task.")
    ] = None,
    note: Annotated[
        Text, typer.Option(metavar="TEXT", help="A remark for the reasoner and the agents.")
    ] = None,
    fix: Annotated[
        Text, typer.Option(metavar="CMD", help="Run this for the unmet criteria, and remember it.")
    ] = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Look for the task in this folder.")
    ] = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Go on with a task in this process. `submit ID` leaves that to workers."""
    from toedac.cli.session import drive

    with connect() as service:
        folder = (workspace or Path()).resolve()
        if not folder.is_dir():
            raise BadInput(f"the workspace {workspace} is not a folder")
        found = service.history.latest_unfinished(folder) if task is None else task
        if found is None:
            raise BadInput(f"no unfinished task has the workspace {folder}; see `toedac list`")
        raise typer.Exit(
            drive(service, lambda tasks: tasks.resume_here(found, note, fix), json, quiet)
        )


@commands.command()
def validate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task file.")], json: Json = False
) -> None:
    """Check a task file and its children's, without running or storing anything."""
    with connect() as service:
        spec = service.tasks.validate(file)
    criteria = count(len(spec.target.criteria), "criterion", "criteria")
    data = {"valid": True, "task": spec.model_dump(mode="json", exclude_defaults=True)}
    conclude(json, data, f"{file} is valid: {criteria}, {count(len(spec.plan), 'action')}")
