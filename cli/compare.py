"""compare."""

from typing import Annotated

import typer

from toedac.cli.options import Json, TaskId, connect
from toedac.cli.output import print_json

commands = typer.Typer()
_OTHER = "By default, the last completed task with the same goal and workspace."


@commands.command()
def compare(
    task: TaskId,
    other: Annotated[str | None, typer.Argument(metavar="[OTHER]", help=_OTHER)] = None,
    json: Json = False,
) -> None:
    """Show why a task went otherwise than another run, by default the last that completed."""
    from toedac.cli.output.comparison import print_comparison

    with connect() as service:
        found = service.comparing.compare(task, other)
    (print_json if json else print_comparison)(found)
