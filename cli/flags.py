"""The options with which `run`, `continue`, `submit` and `open` describe a new task."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from toedac.cli.options import Budgets, Inputs, Label, Many, Protected, Text, pairs
from toedac.cli.output import notice
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, clean, shorten

if TYPE_CHECKING:
    from toedac.domain.spec import Target
    from toedac.service import Service
    from toedac.taskfile.load import Loaded
    from toedac.taskfile.options import Options

Command = Callable[..., None]
_SAME_THREAD = 0.6


@dataclass(frozen=True)
class TaskFlags:
    check: Annotated[Many, Option(metavar="CMD", help="Add a criterion.")] = None
    protect: Protected = None
    agent: Annotated[Text, Option(metavar="NAME", help="A coding agent to do the work.")] = None
    agent_command: Annotated[Text, Option(metavar="CMD", help="The same, as a template.")] = None
    model: Annotated[Text, Option(metavar="NAME", help="A model as the reasoner.")] = None
    base_url: Annotated[Text, Option(metavar="URL", help="Its OpenAI-compatible server.")] = None
    inputs: Inputs = None
    budget: Budgets = None
    allow: Annotated[Many, Option(metavar="PATTERN", help="Add to grant.allow.")] = None
    ref: Annotated[Many, Option(metavar="FILE", help="Add to target.references.")] = None
    sandbox: Annotated[bool, Option("--sandbox", help="Set grant.sandbox.")] = False
    worktree: Annotated[
        bool, Option("--worktree", help="Work on a new git branch, and commit there when done.")
    ] = False
    label: Label = None
    thread: Annotated[
        Text,
        Option(
            metavar="ID|auto",
            help="Join a thread, but inherit nothing as `continue` does; auto finds it by meaning.",
        ),
    ] = None
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="The workspace, if not the file's folder.")
    ] = None

    def load(self, service: "Service", task: str) -> "Loaded":
        options = self.options()
        can_be_goal = bool(self.check or options.reasoner or service.tasks.has_default_reasoner)
        return service.tasks.load(written(task, can_be_goal), options, self.workspace)

    def options(self) -> "Options":
        from toedac.domain.helpers import AgentSpec, ReasonerSpec
        from toedac.taskfile.options import Options

        if self.model is None and self.base_url is not None:
            raise BadInput("--base-url needs --model")
        agent = {"name": self.agent, "command": self.agent_command}
        named = {key: clean(value) for key, value in agent.items() if value is not None}
        model = None if self.model is None else clean(self.model)
        return Options(
            inputs=pairs("--set", self.inputs),
            budget=pairs("--budget", self.budget),
            allow=self.allow or (),
            protect=self.protect or (),
            references=self.ref or (),
            checks=self.check or (),
            agent=AgentSpec.model_validate(named) if named else None,
            reasoner=None if model is None else ReasonerSpec(model=model, base_url=self.base_url),
            sandbox=self.sandbox,
            worktree=self.worktree,
            label=self.label,
        )


def with_flags(*only: str) -> Callable[[Command], Command]:
    """Gives a command those options, or all of them, in place of its parameter ``flags``."""
    flags = [
        p for p in inspect.signature(TaskFlags).parameters.values() if p.name in only or not only
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            taken = TaskFlags(**{flag.name: given.pop(flag.name) for flag in flags})
            command(flags=taken, **given)

        own = inspect.signature(command).parameters.values()
        spliced = [each for p in own for each in (flags if p.name == "flags" else [p])]
        call.__signature__ = inspect.Signature(spliced)  # type: ignore[attr-defined]
        return call

    return decorate


def written(task: str, can_be_goal: bool) -> "Path | Target":
    from toedac.domain.spec import Target

    return Path(task) if _is_file(task, can_be_goal) else Target(goal=clean(task))


def _is_file(task: str, can_be_goal: bool) -> bool:
    from toedac.taskfile.load import names_a_file

    if names_a_file(task):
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
    if similarity < _SAME_THREAD:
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
