"""status and dismiss."""

from typing import Annotated

import typer

from toedac.cli.options import Json, Text, connect
from toedac.cli.output import conclude, print_json
from toedac.domain.text import SHORT_ID

commands = typer.Typer()


@commands.command()
def status(
    since: Annotated[
        Text,
        typer.Option(
            metavar="T", help="What has finished since this time, or duration ago; 1d by default."
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Leave no task out for want of room.")
    ] = False,
    json: Json = False,
) -> None:
    """See what needs you, what is running and what has finished."""
    from toedac.cli.output.overview import print_overview

    with connect() as service:
        overview = service.status.overview(since, "--since")
    if json:
        print_json(overview)
    else:
        print_overview(overview, since, everything)


@commands.command()
def dismiss(
    tasks: Annotated[
        list[str], typer.Argument(metavar="ID...", help="Tasks' ids, or unique prefixes.")
    ],
    json: Json = False,
) -> None:
    """Take tasks out of what needs you, until something new happens to them."""
    with connect() as service:
        outcomes = service.status.dismiss(tasks)
    lines = (
        f"Task {each.task[:SHORT_ID]} {'is' if each.new else 'was already'} dismissed."
        for each in outcomes
    )
    conclude(json, outcomes, "\n".join(lines))
