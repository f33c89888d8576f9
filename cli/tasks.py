"""run, resume, cancel and validate."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, TaskId, application, pairs
from toedac.cli.output import as_json, notice, print_json, say
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.domain.state import TaskState
    from toedac.engine.journal import Listener

commands = typer.Typer()
EXIT_CODES = {"completed": 0, "needs_input": 3, "insufficient_evidence": 4, "paused": 130}
Many = list[str] | None
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The workspace, if not the file's folder.")
]


@commands.command()
def run(
    task: Annotated[str, typer.Argument(metavar="FILE|GOAL", help="A task file, or a goal.")],
    inputs: Annotated[
        Many, typer.Option("--set", metavar="NAME=VALUE", help="Set an input.")
    ] = None,
    budget: Annotated[Many, typer.Option(metavar="KEY=VALUE", help="Set a budget.")] = None,
    allow: Annotated[Many, typer.Option(metavar="PATTERN", help="Add to grant.allow.")] = None,
    check: Annotated[Many, typer.Option(metavar="CMD", help="Add a criterion.")] = None,
    protect: Annotated[Many, typer.Option(metavar="GLOB", help="Add to target.protect.")] = None,
    ref: Annotated[Many, typer.Option(metavar="FILE", help="Add to target.references.")] = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Start a new task and drive it."""
    from toedac.engine.taskfile import load

    options = load.Options(
        pairs("--set", inputs), pairs("--budget", budget), allow or (), protect or (), ref or (),
        check or (),
    )  # fmt: skip
    with application() as app:
        source = _source(task, is_goal=bool(check))
        spec = (
            load.read_task(source, app.classifier.classes) if source else load.task_for_goal(task)
        )
        spec = load.with_defaults(spec, app.settings.budget, app.settings.grant)
        spec = load.with_options(spec, options)
        folder = _folder(workspace or (source.parent if source else Path()))

        def session(listener: "Listener") -> "TaskState":
            created, vault = app.engine.create(spec, folder, source and source.resolve(), listener)
            return app.engine.drive(created, listener, vault)

        raise typer.Exit(EXIT_CODES.get(_tell(session, json).status, 1))


def _source(task: str, is_goal: bool) -> Path | None:
    if os.path.lexists(task) or task.lower().endswith((".yaml", ".yml", ".json")):
        return Path(task) if not is_goal or os.path.isfile(task) or " " not in task else None  # noqa: PTH113
    if not is_goal:
        raise BadInput(f'there is no task file "{task}"; a goal needs --check CMD to prove it')
    return None


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise BadInput(f"the workspace {path} is not a folder")
    return path.resolve()


@commands.command()
def resume(
    task: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Default: this folder's latest unfinished task."),
    ] = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Look for the task in this folder.")
    ] = None,
    json: Json = False,
) -> None:
    """Go on with a task, as it was stored."""
    from toedac.domain.text import pack_path

    with application() as app:
        folder = _folder(workspace or Path())
        here = pack_path(str(folder))
        found = app.views.latest_unfinished(here) if task is None else app.log.find_task(task)
        if found is None:
            raise BadInput(f"no unfinished task has the workspace {folder}; see `toedac list`")
        state = _tell(lambda listener: app.engine.drive(found, listener), json)
        raise typer.Exit(EXIT_CODES.get(state.status, 1))


@commands.command()
def cancel(task: TaskId, json: Json = False) -> None:
    """End a task for good: stop its commands and services, and run its undo commands."""
    with application() as app:
        found = app.log.find_task(task)
        if not _tell(lambda listener: app.engine.cancel(found, listener), json).final:
            notice("the cancel is recorded, and the task's runner is still winding it up")


def _tell(session: Callable[["Listener"], "TaskState"], json: bool) -> "TaskState":
    from toedac.cli.progress import Progress, reserve_stdout
    from toedac.cli.render import print_outcome
    from toedac.projections.report import report

    reserved = reserve_stdout() if json else None
    with Progress(sys.stderr if json else sys.stdout) as progress:
        state = session(progress)
    if reserved:
        print(as_json(report(state)), file=reserved, flush=True)
    else:
        print_outcome(report(state))
    return state


@commands.command()
def validate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task file.")], json: Json = False
) -> None:
    """Check a task file without running or storing anything."""
    from toedac.domain.text import count
    from toedac.engine.secrets import Vault, mask_task
    from toedac.engine.taskfile.load import read_task

    with application() as app:
        spec = read_task(file, app.classifier.classes)
    if json:
        masked = mask_task(spec, Vault(spec.secrets, os.environ))
        print_json({"valid": True, "task": masked.model_dump(mode="json", exclude_defaults=True)})
    else:
        criteria = count(len(spec.target.criteria), "criterion", "criteria")
        say(f"{file} is valid: {criteria}, {count(len(spec.plan), 'action')}")
