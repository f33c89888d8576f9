"""run, resume and validate."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Inputs, Json, Many, connect, pairs
from toedac.cli.output import conclude, notice
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, clean, count, shorten

if TYPE_CHECKING:
    from toedac.domain.helpers import AgentSpec, ReasonerSpec
    from toedac.service import Service
    from toedac.taskfile.load import Loaded
    from toedac.taskfile.options import Options

commands = typer.Typer()
Text = str | None
SAME_THREAD = 0.6

Checks = Annotated[Many, typer.Option(metavar="CMD", help="Add a criterion.")]
Protected = Annotated[Many, typer.Option(metavar="GLOB", help="Add to target.protect.")]
Agent = Annotated[Text, typer.Option(metavar="NAME", help="A coding agent to do the work.")]
AgentCommand = Annotated[Text, typer.Option(metavar="CMD", help="The same, as a command template.")]
ModelName = Annotated[Text, typer.Option(metavar="NAME", help="A model as the reasoner.")]
BaseUrl = Annotated[
    Text, typer.Option(metavar="URL", help="That model's OpenAI-compatible server.")
]
Budgets = Annotated[Many, typer.Option(metavar="KEY=VALUE", help="Set a budget.")]
Allowed = Annotated[Many, typer.Option(metavar="PATTERN", help="Add to grant.allow.")]
References = Annotated[Many, typer.Option(metavar="FILE", help="Add to target.references.")]
Sandboxed = Annotated[bool, typer.Option("--sandbox", help="Set grant.sandbox.")]
Thread = Annotated[
    Text, typer.Option(metavar="ID|auto", help="Join a thread; auto finds it by meaning.")
]
Workspace = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The workspace, if not the file's folder.")
]


@commands.command()
def run(
    task: Annotated[str, typer.Argument(metavar="FILE|GOAL", help="A task file, or a goal.")],
    check: Checks = None,
    protect: Protected = None,
    agent: Agent = None,
    agent_command: AgentCommand = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    inputs: Inputs = None,
    budget: Budgets = None,
    allow: Allowed = None,
    ref: References = None,
    sandbox: Sandboxed = False,
    thread: Thread = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Start a new task and drive it."""
    from toedac.cli.session import can_ask, drive

    given = (check, protect, inputs, budget, allow, sandbox, ref)
    options = options_of(*given, agent, agent_command, model, base_url)
    with connect() as service:
        loaded = load_task(service, task, options, workspace)
        joined, unfinished = find_thread(service, thread, loaded.spec.target.goal)
        if unfinished and can_ask(json) and typer.confirm("Resume that task instead?"):
            raise typer.Exit(drive(service, lambda tasks: tasks.resume_here(unfinished), json))
        raise typer.Exit(drive(service, lambda tasks: tasks.run(loaded, joined), json))


def options_of(
    check: Many,
    protect: Many,
    inputs: Many,
    budget: Many,
    allow: Many,
    sandbox: bool,
    ref: Many = None,
    agent: Text = None,
    agent_command: Text = None,
    model: Text = None,
    base_url: Text = None,
) -> "Options":
    from toedac.taskfile.options import Options

    return Options(
        inputs=pairs("--set", inputs),
        budget=pairs("--budget", budget),
        allow=allow or (),
        protect=protect or (),
        references=ref or (),
        checks=check or (),
        agent=_agent(agent, agent_command),
        reasoner=_reasoner(model, base_url),
        sandbox=sandbox,
    )


def load_task(
    service: "Service", task: str, options: "Options", workspace: Path | None
) -> "Loaded":
    from toedac.domain.spec import Target

    can_be_goal = bool(options.checks or options.reasoner or service.tasks.has_default_reasoner)
    written = Path(task) if _is_file(task, can_be_goal) else Target(goal=clean(task))
    return service.tasks.load(written, options, workspace)


def _agent(name: Text, command: Text) -> "AgentSpec | None":
    from toedac.domain.helpers import AgentSpec

    given = {k: clean(v) for k, v in {"name": name, "command": command}.items() if v is not None}
    return AgentSpec.model_validate(given) if given else None


def _reasoner(model: Text, base_url: Text) -> "ReasonerSpec | None":
    from toedac.domain.helpers import ReasonerSpec

    if model is None and base_url is not None:
        raise BadInput("--base-url needs --model")
    return None if model is None else ReasonerSpec(model=clean(model), base_url=base_url)


def _is_file(task: str, can_be_goal: bool) -> bool:
    if os.path.isfile(task):  # noqa: PTH113  Path.is_file raises on a goal that is too long.
        return True
    if " " not in task and (task.lower().endswith((".yaml", ".yml", ".json")) or "/" in task):
        return True
    if not can_be_goal:
        raise BadInput(
            f'there is no task file "{shorten(task, 80)}"; as a goal it needs --check CMD to '
            "prove it, or --model to propose criteria"
        )
    return False


def find_thread(service: "Service", wanted: Text, goal: str) -> tuple[Text, Text]:
    """The thread to join, and with `auto` its unfinished task."""
    if wanted != "auto":
        return None if wanted is None else service.history.thread(wanted).id, None
    similarity, name = service.experience.nearest_thread(goal) or (0, "")
    if similarity < SAME_THREAD:
        notice("this continues no earlier thread, so it opens a new one")
        return None, None
    thread = service.history.thread(name)
    notice(
        f"this continues thread {name[:SHORT_ID]} (similarity {similarity:.2f}): "
        f"{shorten(thread.title, 80)}"
    )
    if unfinished := thread.unfinished:
        notice(f"that thread has an unfinished task: toedac resume {unfinished[:SHORT_ID]}")
    return name, unfinished


@commands.command()
def resume(
    task: Annotated[
        Text, typer.Argument(metavar="[ID]", help="Default: this folder's latest unfinished task.")
    ] = None,
    note: Annotated[
        Text, typer.Option(metavar="TEXT", help="A remark for the reasoner and the agents.")
    ] = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Look for the task in this folder.")
    ] = None,
    json: Json = False,
) -> None:
    """Go on with a task in this process. `submit ID` leaves that to workers."""
    from toedac.cli.session import drive

    with connect() as service:
        folder = (workspace or Path()).resolve()
        if not folder.is_dir():
            raise BadInput(f"the workspace {workspace} is not a folder")
        found = service.history.latest_unfinished(folder) if task is None else task
        if found is None:
            raise BadInput(f"no unfinished task has the workspace {folder}; see `toedac list`")
        raise typer.Exit(drive(service, lambda tasks: tasks.resume_here(found, note), json))


@commands.command()
def validate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task file.")], json: Json = False
) -> None:
    """Check a task file and its children's, without running or storing anything."""
    with connect() as service:
        spec = service.tasks.validate(file)
    criteria = count(len(spec.target.criteria), "criterion", "criteria")
    conclude(
        json,
        {"valid": True, "task": spec.model_dump(mode="json", exclude_defaults=True)},
        f"{file} is valid: {criteria}, {count(len(spec.plan), 'action')}",
    )
