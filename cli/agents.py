"""open, mcp and hook."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.flags import TaskFlags, with_flags
from toedac.cli.options import Budgets, Json, Many, Protected, connect, pairs
from toedac.cli.output import conclude, print_json
from toedac.cli.tasks import FileOrGoal
from toedac.domain.errors import BadInput
from toedac.domain.text import clean

if TYPE_CHECKING:
    from toedac.server.hooks.setup import Setup

commands = typer.Typer()


@commands.command("open")
@with_flags("check", "protect", "inputs", "budget", "allow", "sandbox", "workspace")
def open_task(task: FileOrGoal, flags: TaskFlags, json: Json = False) -> None:
    """Fix a task's target, and leave the work to an outside agent."""
    from toedac.cli.session import EXIT_CODES, tell
    from toedac.domain.helpers import OUTSIDE

    with connect() as service:
        loaded = replace(flags, agent=OUTSIDE.name).load(service, task)
        status = tell(service, lambda tasks: tasks.run(loaded), json).status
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


@commands.command()
def hook(
    agent: Annotated[
        str | None,
        typer.Option("--print", metavar="claude|codex", help="Print that agent's configuration."),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Take the protected files here as they now are.")
    ] = False,
    check: Annotated[
        Many, typer.Option(metavar="CMD", help="What must pass before the agent may stop.")
    ] = None,
    protect: Protected = None,
    task: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The same, as a task file.")
    ] = None,
    task_hash: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="Refuse a task file that has changed; --print sets it."),
    ] = None,
    budget: Budgets = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The workspace, if not the agent's project.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Let the agent go if the checks take longer.")
    ] = 600,
    learn: Annotated[
        bool, typer.Option(help="Keep commands that failed and later passed as hints.")
    ] = True,
    json: Json = False,
) -> None:
    """Answer a Claude Code or Codex hook: past fixes on a failure, and no stop without evidence."""
    from toedac.server.hooks.run import run_hook
    from toedac.server.hooks.setup import Setup, configuration

    def setup() -> Setup:
        totals = pairs("--budget", budget)
        return Setup(check or (), protect or (), totals, task, workspace, timeout, learn, task_hash)

    if accept and (agent or check or task or protect or budget):
        raise BadInput("--accept is a command of its own, and takes only --workspace")
    if accept:
        with connect() as service:
            tasks = service.conversations.accept(workspace or Path())
        conclude(json, {"tasks": tasks}, "The protected files count as they now are.")
    elif agent is not None:
        _vet(setup())
        print_json(configuration(agent, setup()))
    elif sys.stdin is None or sys.stdin.isatty():
        raise BadInput("an agent calls this; `toedac hook --print claude` shows how to set that up")
    else:
        run_hook(setup)


def _vet(setup: "Setup") -> None:
    """A mistake shows now, and not as a hook that lets everything through."""
    from toedac.server.hooks.event import HookEvent

    with connect() as service:
        if setup.task or setup.checks:
            setup.load(service, HookEvent(hook_event_name="", cwd=Path.cwd(), turn_id="none"))
