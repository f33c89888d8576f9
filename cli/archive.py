"""fork, export and import."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Json, TaskId, connect
from toedac.cli.output import notice, print_json, say
from toedac.domain.text import SHORT_ID, count

commands = typer.Typer()


@commands.command()
def fork(
    task: TaskId,
    at: Annotated[str, typer.Option(metavar="POINT", help="An event's version, or a time.")],
    into: Annotated[Path, typer.Option(metavar="DIR", help="A new or an empty folder.")],
    trust: Annotated[
        bool, typer.Option("--trust", help="Allow an imported task's commands to run here.")
    ] = False,
    json: Json = False,
) -> None:
    """Make a new, paused task from a point of a task's history, with its files as they were."""
    from toedac.cli.output.report import print_report

    with connect() as service:
        made = service.archive.fork(task, at, into, trust, "--at")
    (print_json if json else print_report)(made)
    for warning in made.warnings:
        notice(f"warning: {warning}")


@commands.command()
def export(
    what: Annotated[
        str, typer.Argument(metavar="ID", help="A task's or a thread's id, or a unique prefix.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or an empty folder.")],
    json: Json = False,
) -> None:
    """Write a thread, or a task with its children, as plain files."""
    with connect() as service:
        done = service.archive.export(what, folder)
    if json:
        print_json(asdict(done))
    else:
        what = f"{count(len(done.tasks), 'task')} with {count(done.events, 'event')}"
        purged = f", without {count(done.purged, 'purged or pruned blob')}" * bool(done.purged)
        say(f"Exported {what} to {folder}{purged}.")


@commands.command("import")
def import_tasks(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `export` wrote.")],
    json: Json = False,
) -> None:
    """Store an export, to read and to fork. Nothing of it is run."""
    with connect() as service:
        done = service.archive.import_folder(folder)
    if json:
        print_json(asdict(done))
    elif done.events:
        parts = {"new task": done.added, "extended task": done.extended}
        tasks = " and ".join(count(len(ids), noun) for noun, ids in parts.items() if ids)
        say(f"Imported {count(done.events, 'event')}: {tasks}, in thread {done.thread[:SHORT_ID]}.")
        say(f"`toedac show {(done.added or done.extended)[0][:SHORT_ID]}` shows the first.", "dim")
    elif done.unpruned:
        say(f"Its events are here already. Stored {count(done.unpruned, 'pruned blob')} again.")
    else:
        say("Everything in it is here already.")
