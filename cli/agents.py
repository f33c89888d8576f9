"""open, mcp and hook."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Inputs, Json, Many, application, pairs
from toedac.domain.errors import BadInput
from toedac.domain.text import clean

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


@commands.command()
def mcp(
    allow: Annotated[
        Many, typer.Option(metavar="PATTERN", help="Commands that its tasks' checks may run.")
    ] = None,
    workspace: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Where it may open tasks; by default, here."),
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The agent's name in the log.")] = "mcp",
    json: Json = False,
) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    from toedac.server.mcp.server import build_server

    # Desktop programs start their servers in / or the home, which nobody means to hand over.
    here = [] if Path.home().resolve().is_relative_to(Path.cwd()) else [Path.cwd()]
    for folder in workspace or ():
        if not folder.is_dir():
            raise BadInput(f"the workspace {folder} is not a folder")
    folders = [folder.resolve() for folder in workspace or here]
    with suppress(KeyboardInterrupt):
        build_server(clean(name), allow or (), folders).run()
