"""pause, cancel and amend."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Inputs, Json, TaskId, application, pairs
from toedac.cli.output import notice
from toedac.domain.text import unpack_path

commands = typer.Typer()


@commands.command()
def pause(task: TaskId, json: Json = False) -> None:
    """Stop a task for now, with its children. The running command is ended."""
    from toedac.cli.session import tell

    with application() as app:
        found = app.log.find_task(task)
        if tell(app, lambda engine: engine.pause(found), json).session:
            notice("the pause is recorded, and the task's runner has yet to notice it")


@commands.command()
def cancel(task: TaskId, json: Json = False) -> None:
    """End a task and its unfinished children for good: stop their work, and run `undo`."""
    from toedac.cli.session import tell

    with application() as app:
        found = app.log.find_task(task)
        if not tell(app, lambda engine: engine.cancel(found), json).final:
            notice("the cancel is recorded, and the task's runner is still winding it up")


@commands.command()
def amend(
    task: TaskId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The task as it should be now.")],
    inputs: Inputs = None,
    json: Json = False,
) -> None:
    """Replace the file of a task that is not running. This runs nothing; `resume` goes on."""
    from toedac.cli.session import tell
    from toedac.taskfile.load import load_file
    from toedac.taskfile.options import Options

    with application() as app:
        state = app.log.load(app.log.find_task(task)).state
        kept = {
            name: state.spec.inputs[name] for name in state.overrides if name in state.spec.inputs
        }
        # A task that began in a sandbox stays in one: what it left behind cannot be trusted.
        options = Options(inputs=kept | pairs("--set", inputs), sandbox=state.spec.grant.sandbox)
        loaded = load_file(file, app.defaults, options, Path(unpack_path(state.workspace)))
        tell(app, lambda engine: engine.amend(state.id, loaded), json)
