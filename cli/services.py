"""services, and services stop."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, connect
from toedac.cli.output import local_time, notice, print_json, print_table, say
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, at_most, shorten

if TYPE_CHECKING:
    from toedac.rows import RunningService

commands = typer.Typer()
group = typer.Typer()
commands.add_typer(group, name="services")
_HEADER = ("ID", "TASK", "ACTION", "PID", "SINCE", "LOG", "COMMAND")
_NAMED = 5


@group.callback(invoke_without_command=True)
def services(context: typer.Context, json: Json = False) -> None:
    """List or stop what tasks have left running."""
    if context.invoked_subcommand:
        if json:
            raise BadInput("--json comes after stop")
        return
    with connect() as service:
        running = service.services.running()
    if json:
        print_json(running)
    elif running:
        print_table(_HEADER, map(_cells, running), crop_last=True)
        say("\n`toedac services stop [ID]` ends one, a task's, or all.", "dim")
        if any(each.log for each in running):
            say("`toedac evidence TASK LOG` prints what one said as it started.", "dim")
    else:
        say("No task has left anything running.")


@group.command()
def stop(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID...]", help="A service, a task or a thread. Default: all here."),
    ] = None,
    json: Json = False,
) -> None:
    """End them, with all that they have started."""
    with connect() as service:
        stopped = service.services.stop(names or ())
    if json:
        print_json(stopped)
        return
    for each in stopped:
        say(f"Stopped {_named(each)} of task {each.task[:SHORT_ID]}.")
    if not stopped:
        say("Nothing was stopped.")


def tell_of_leftovers(task: str, running: Sequence["RunningService"], json: bool) -> None:
    if left := [_named(each) for each in running if each.here and not each.in_use]:
        names, them = ", ".join(at_most(_NAMED, left)), "them" if left[1:] else "it"
        text = f"Still running: {names}. `toedac services stop {task[:SHORT_ID]}` ends {them}."
        if json:
            notice(text)
        else:
            say(text, "yellow")


def _named(service: "RunningService") -> str:
    if service.declared:
        return f"{service.action} (process {service.pid})"
    return f"{service.program} (process {service.pid}, left by {service.action})"


def _cells(service: "RunningService") -> tuple[str, ...]:
    where = f" on {service.host}, unchecked" * (not service.here) + " (in use)" * service.in_use
    origin = "" if service.declared else f"{service.program}, left by: "
    return (
        service.id[:SHORT_ID],
        service.task[:SHORT_ID],
        shorten(service.action, 30),
        f"{service.pid}{where}",
        local_time(service.since, "%Y-%m-%d %H:%M"),
        (service.log or "-")[:SHORT_ID],
        origin + shorten(service.command, 300),
    )
