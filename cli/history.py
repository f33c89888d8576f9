"""list, threads and show."""

from typing import Annotated, get_args

import typer

from toedac.cli.options import Json, TaskId, application
from toedac.cli.output import local_time, print_json, print_table, say
from toedac.domain.errors import BadInput, suggest
from toedac.domain.text import SHORT_ID

commands = typer.Typer()


@commands.command("list")
def list_tasks(
    status: Annotated[str | None, typer.Option(help="Only tasks with this status.")] = None,
    project: Annotated[str | None, typer.Option(help="Only tasks of this project.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="Only the newest.")] = None,
    json: Json = False,
) -> None:
    """List tasks, newest first."""
    from toedac.domain.state import Status
    from toedac.domain.text import clean

    if status is not None and status not in get_args(Status):
        raise BadInput(f'"{status}" is not a status{suggest(status, get_args(Status))}')
    with application() as app:
        tasks = app.views.tasks(status, project and clean(project), limit)
    if json:
        print_json(tasks)
    elif tasks:
        rows = [
            (
                t["id"][:SHORT_ID],
                t["status"],
                local_time(t["updated"])[:-3],
                t["project"],
                "↳ " * bool(t["parent"]) + t["goal"],
            )
            for t in tasks
        ]
        print_table(("TASK", "STATUS", "UPDATED", "PROJECT", "GOAL"), rows, crop_last=True)
    else:
        say("No tasks. `toedac run FILE` starts one.")


@commands.command()
def threads(json: Json = False) -> None:
    """List threads, the latest first."""
    with application() as app:
        found = app.views.threads()
    if json:
        print_json(found)
    elif found:
        rows = [
            (t["id"][:SHORT_ID], len(t["tasks"]), t["status"], t["project"], t["title"])
            for t in found
        ]
        print_table(("THREAD", "TASKS", "LATEST", "PROJECT", "TITLE"), rows, crop_last=True)
    else:
        say("No threads. `toedac run FILE` opens one.")


@commands.command()
def show(
    task: TaskId,
    at: Annotated[
        str | None, typer.Option(metavar="POINT", help="An event's version, or a time.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a task, now or at any point of its history. At a decision, explain it."""
    from toedac.cli.render import print_report
    from toedac.projections.decision import explain
    from toedac.projections.points import resolve

    with application() as app:
        found = app.log.find_task(task)
        version = None if at is None else resolve(app.log, found, at, "--at")
        report = app.report(app.log.load(found, version).state, as_then=at is not None)
        # The JSON of a point never changes, so it holds nothing that came later.
        decision = explain(app.log, found, version, hindsight=not json) if version else None
        imported = app.log.is_imported(found)
    if json:
        print_json(report.model_dump(mode="json") | ({"decision": decision} if decision else {}))
    else:
        print_report(report, decision, imported)
