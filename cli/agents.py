"""open, mcp and hook."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Inputs, Json, Many, application, pairs

commands = typer.Typer()
Checks = Annotated[Many, typer.Option(metavar="CMD", help="Add a criterion.")]
Protect = Annotated[Many, typer.Option(metavar="GLOB", help="Add to target.protect.")]
Budget = Annotated[Many, typer.Option(metavar="KEY=VALUE", help="Set a budget.")]
Allow = Annotated[Many, typer.Option(metavar="PATTERN", help="Add to grant.allow.")]


@commands.command("open")
def open_task(
    task: Annotated[str, typer.Argument(metavar="FILE|GOAL", help="A task file, or a goal.")],
    check: Checks = None,
    protect: Protect = None,
    inputs: Inputs = None,
    budget: Budget = None,
    allow: Allow = None,
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Set grant.sandbox.")] = False,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The workspace, if not the file's folder.")
    ] = None,
    json: Json = False,
) -> None:
    """Fix a task's target, and leave the work to an outside agent."""
    from toedac.cli.session import EXIT_CODES, tell
    from toedac.cli.tasks import load_task
    from toedac.domain.helpers import OUTSIDE
    from toedac.engine.taskfile.options import Options

    options = Options(
        inputs=pairs("--set", inputs),
        budget=pairs("--budget", budget),
        allow=allow or (),
        protect=protect or (),
        checks=check or (),
        agent=OUTSIDE,
        sandbox=sandbox,
    )
    with application() as app:
        loaded = load_task(app, task, options, workspace)
        status = tell(app, lambda engine: engine.start(loaded), json).status
        raise typer.Exit(0 if status == "pending" else EXIT_CODES.get(status, 1))
