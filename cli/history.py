"""list, threads and show."""

from typing import Annotated

import typer

from toedac.cli.options import Json, TaskOrThread, connect
from toedac.cli.output import local_time, print_json, print_table, say
from toedac.cli.threads import print_thread
from toedac.domain.errors import BadInput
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
    with connect() as service:
        tasks = list(map(dict, service.history.tasks(status, project, limit=limit).items))
    if json:
        print_json(tasks)
    elif tasks:
        labelled = any(t["label"] for t in tasks)
        rows = [
            (
                t["id"][:SHORT_ID],
                t["status"]
                + " (runner dead)" * t["runner_dead"]
                + " (undo failed)" * t["undo_failed"],
                local_time(t["updated"])[:-3],
                t["project"],
                *[t["label"] or "-"] * labelled,
                "↳ " * bool(t["parent"]) + t["goal"],
            )
            for t in tasks
        ]
        header = ("TASK", "STATUS", "UPDATED", "PROJECT", *["LABEL"] * labelled, "GOAL")
        print_table(header, rows, crop_last=True)
    else:
        say("No tasks. `toedac run FILE` starts one.")


@commands.command()
def threads(json: Json = False) -> None:
    """List threads, the latest first."""
    with connect() as service:
        found = list(map(dict, service.history.threads().items))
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
    task: TaskOrThread,
    at: Annotated[
        str | None, typer.Option(metavar="POINT", help="An event's version, or a time.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a thread, or a task now or at any point of its history. At a decision, explain it."""
    from toedac.cli.output.report import print_report

    with connect() as service:
        if thread := service.history.thread_named(task):
            if at is not None:
                raise BadInput(
                    f"--at takes a task, such as the thread's latest: {thread.tasks[-1]}"
                )
            (print_json if json else print_thread)(service.threads.report(thread.id))
            return
        report = service.history.show(task, at, "--at", hindsight=not json)
        if json:
            print_json(report)
        else:
            print_report(report, service.history.is_imported(report.id))
