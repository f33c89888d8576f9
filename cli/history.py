"""list, threads, show and timeline."""

from typing import Annotated, get_args

import typer

from toedac.cli.options import Json, TaskId, application
from toedac.cli.output import as_json, local_time, print_json, print_table, say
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
    """Show a task, now or at any point of its history."""
    from toedac.cli.render import print_report
    from toedac.projections.points import resolve

    with application() as app:
        found = app.log.find_task(task)
        state = app.log.load(
            found, None if at is None else resolve(app.log, found, at, "--at")
        ).state
        (print_json if json else print_report)(app.report(state, as_then=at is not None))


@commands.command()
def timeline(task: TaskId, json: Json = False) -> None:
    """Tell everything that happened to a task, one event a line."""
    from toedac.cli.progress import story_line

    with application() as app:
        found = app.log.find_task(task)
        lines = app.views.timeline(found)
        if not json:
            for line in lines:
                told = story_line(line["phase"], line["subject"], line["summary"])
                say(f"{line['version']:>4}  {local_time(line['at'], '%b %d %H:%M:%S')}  {told}")
            return
        opening = "["
        for line, record in zip(lines, app.log.records(found), strict=False):
            extra = {"actor": record.actor, "command": record.command, "previous": record.previous}
            print(opening + as_json(line | extra | {"data": record.data}, None))
            opening = ","
        print("]")
