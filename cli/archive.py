"""fork, export and import."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Json, TaskId, application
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
    from toedac.archive.fork import fork as make_fork
    from toedac.cli.render import print_report
    from toedac.projections.points import resolve
    from toedac.service.control import owner

    with application() as app:
        found = app.log.find_task(task)
        version = resolve(app.log, found, at, "--at")
        made = make_fork(app.log, found, version, into, owner(), app.defaults, trust)
        report = app.report(made.state)
    if json:
        extra = {"left_out": made.left_out, "warnings": made.warnings}
        print_json(report.model_dump(mode="json") | extra)
    else:
        print_report(report)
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
    from toedac.archive.export import export as write_export
    from toedac.archive.export import find_exportable

    with application() as app:
        found = find_exportable(app.log, what)
        done = write_export(app.log, found, folder)
    if done.id != found:
        notice(
            f"{found[:SHORT_ID]} is a child, so its root {done.id[:SHORT_ID]} was exported with it"
        )
    if json:
        print_json(asdict(done))
    else:
        what = f"{count(len(done.tasks), 'task')} with {count(done.events, 'event')}"
        purged = f", without {count(done.purged, 'purged blob')}" * bool(done.purged)
        say(f"Exported {what} to {folder}{purged}.")


@commands.command("import")
def import_tasks(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `export` wrote.")],
    json: Json = False,
) -> None:
    """Store an export, to read and to fork. Nothing of it is run."""
    from toedac.archive.importing import import_folder
    from toedac.service.control import owner

    with application() as app:
        followers = (app.views.follower, app.experience.follower)
        done = import_folder(app.log, folder, owner(), followers)
    if json:
        print_json(asdict(done))
    elif done.events:
        parts = {"new task": done.added, "extended task": done.extended}
        tasks = " and ".join(count(len(ids), noun) for noun, ids in parts.items() if ids)
        say(f"Imported {count(done.events, 'event')}: {tasks}, in thread {done.thread[:SHORT_ID]}.")
        say(f"`toedac show {(done.added or done.extended)[0][:SHORT_ID]}` shows the first.", "dim")
    else:
        say("Everything in it is here already.")
