"""The Python API. It acts as the owner, like the command."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args

from toedac.app import App
from toedac.calls import LOGGER, ClientCalls, tell
from toedac.domain.base import Model
from toedac.domain.errors import BadInput, suggest
from toedac.domain.failures import Strategy
from toedac.domain.state import Status
from toedac.engine.outside import messages as outside
from toedac.engine.outside.advice import Advice
from toedac.engine.outside.standing import Facts, Outlook, Standing
from toedac.execution.documents.document import Document
from toedac.experience.curation import ExperienceRecord
from toedac.experience.recall import Recall
from toedac.experience.strategies import Grouping
from toedac.projections.lines import TimelineEntry
from toedac.projections.report import Report
from toedac.rows import OpenRequest, StrategyRate, TaskSummary
from toedac.service.history import Point
from toedac.service.outside import Driving
from toedac.service.tasks import Desk, Values, Verdict
from toedac.taskfile.load import Loaded

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=Model)
P = ParamSpec("P")
T = TypeVar("T")
File = str | os.PathLike[str]
Task = File | Mapping[str, Any]
Items = Sequence[Mapping[str, Any]]


def _hosted(method: Callable[Concatenate["Client", P], T]) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._calls.call(lambda: method(self, *arguments, **keywords))

    return call


class Client:
    """Runs and reads the tasks of one database. It may be shared between threads."""

    def __init__(
        self,
        *,
        home: File | None = None,
        database_url: str | None = None,
        embedding_model: str | None = None,
    ) -> None:
        """Each defaults to its TOEDAC_* variable. Nothing is opened before the first call."""
        given = {"database_url": database_url, "embedding_model": embedding_model}
        self._calls = ClientCalls(App(LOGGER.warning, home=home and os.fspath(home), **given))

    def action(self, function: F, name: str | None = None) -> F:
        """Let tasks run a plain or async function as `call: registered:NAME`. A decorator too."""
        name = name or getattr(function, "__name__", "")
        if not callable(function):
            raise BadInput("action takes a function, and then its name")
        if not name.isidentifier():
            raise BadInput(f'"{name}" cannot name a function; give an identifier as name')
        self._calls.functions[name] = function
        return function

    @_hosted
    def run(
        self,
        task: Task,
        *,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
    ) -> Report:
        """Start a task from a file or a dict, and drive it until it ends or rests."""
        app, loaded = self._calls.app, self._load(task, workspace, inputs, budget)
        return app.report(app.engine(tell).start(loaded, thread and app.log.find_thread(thread)))

    @_hosted
    def create(
        self,
        task: Task,
        *,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
    ) -> Report:
        """Store a task and run nothing, to have its id before `resume` drives it."""
        return self._desk().create(self._load(task, workspace, inputs, budget), thread)

    @_hosted
    def resume(self, task: str, *, note: str | None = None) -> Report:
        """Go on with a stored task, until it ends or rests."""
        app = self._calls.app
        return app.report(app.engine(tell).resume(app.log.find_task(task), note))

    @_hosted
    def pause(self, task: str) -> Report:
        """Stop a task for now, whichever process runs it."""
        return self._desk().pause(task)

    @_hosted
    def cancel(self, task: str) -> Report:
        """End a task for good, and run its `undo` commands."""
        return self._desk().cancel(task)

    @_hosted
    def inbox(self) -> list[OpenRequest]:
        """The questions that wait for an answer, the oldest first."""
        return self._desk().inbox().items

    @_hosted
    def answer(
        self,
        request: str,
        verdict: Verdict,
        *,
        fix: str | None = None,
        budget: Values | None = None,
        text: str | None = None,
    ) -> Report:
        """Answer a request. This runs nothing; `resume` goes on."""
        return self._desk().answer(request, verdict, fix, budget, text)

    @_hosted
    def tasks(
        self, *, status: Status | None = None, project: str | None = None
    ) -> list[TaskSummary]:
        """The newest first."""
        _require_one_of(Status, status, "status")
        return self._desk().tasks(status, project).items

    @_hosted
    def show(self, task: str, *, at: Point | None = None) -> Report:
        """A task now, or as it was at an event's version or at a time."""
        return self._desk().show(task, at)

    @_hosted
    def timeline(self, task: str, *, descendants: bool = False) -> list[TimelineEntry]:
        """Everything that happened to a task."""
        return self._desk().timeline(task, descendants=descendants).items

    @_hosted
    def evidence(self, task: str, hash: str) -> bytes:
        """One piece of a task's evidence, as it was stored."""
        return self._desk().content(task, hash)

    @_hosted
    def recall(
        self,
        *,
        error: str = "",
        target: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
    ) -> Recall:
        """What was tried on failures like this one, the best first."""
        return self._desk().recall(target, error, failure_class, limit, min_score)

    @_hosted
    def report_handling(
        self,
        *,
        target: str,
        error: str,
        fix: str = "",
        recovered: bool = True,
        strategy: Strategy | None = None,
        project: str = "",
    ) -> ExperienceRecord:
        """Keep what you tried on a failure. It is a hint until the owner trusts it."""
        tried = {"target": target, "error": error, "fix": fix, "strategy": strategy}
        return self._desk().report_handling(**tried, recovered=recovered, project=project)

    @_hosted
    def strategies(
        self,
        *,
        by: Grouping | None = None,
        failure_class: str | None = None,
        project: str | None = None,
        since: datetime | str | None = None,
    ) -> list[StrategyRate]:
        """Which recoveries work, from verified and finished handlings."""
        _require_one_of(Grouping, by, "grouping")
        return self._desk().strategies(by, failure_class, project, since)

    @_hosted
    def open(
        self,
        goal: str,
        criteria: Items,
        *,
        workspace: File = ".",
        protect: Sequence[str] = (),
        must_not: Sequence[str] = (),
    ) -> Standing:
        """Fix the target of a task whose work you do yourself."""
        limits = {"protect": protect, "must_not": must_not}
        folder = Path(workspace).absolute()
        told = _message(outside.Opening, goal=goal, criteria=criteria, workspace=folder, **limits)
        return self._driving().open(told)

    @_hosted
    def standing(self, task: str) -> Standing:
        """Where such a task stands, and what to do next."""
        return self._driving().status(task)

    @_hosted
    def observe(self, task: str, *, facts: Sequence[str] = (), probes: Items = ()) -> Facts:
        """Record what you have seen, and have the engine run probes."""
        told = _message(outside.ReportedFacts, facts=facts, probes=probes)
        return self._driving().observe(task, told)

    @_hosted
    def estimate(self, task: str, *, risks: Sequence[str] = ()) -> Outlook:
        """Record the risks that you see, and learn how similar tasks went."""
        return self._driving().estimate(task, _message(outside.ReportedRisks, risks=risks))

    @_hosted
    def plan(self, task: str, *, steps: Items = (), criteria: Items = ()) -> Standing:
        """Record your steps, and add criteria."""
        told = _message(outside.ReportedPlan, steps=steps, criteria=criteria)
        return self._driving().plan(task, told)

    @_hosted
    def act(
        self, task: str, action: str, *, summary: str = "", command: str = "", output: str = ""
    ) -> Standing:
        """Record what you did. That is trace, never evidence."""
        told = _message(
            outside.ReportedAction, action=action, summary=summary, command=command, output=output
        )
        return self._driving().act(task, told)

    @_hosted
    def fail(self, task: str, action: str, *, error: str, command: str = "") -> Advice:
        """Record a failure, and get the ways to recover from it, the best first."""
        told = _message(outside.ReportedFailure, action=action, error=error, command=command)
        return self._driving().fail(task, told)

    @_hosted
    def handled(
        self,
        task: str,
        failure: int,
        *,
        recovered: bool,
        fix: str = "",
        instead: bool = False,
        strategy: Strategy | None = None,
    ) -> Standing:
        """Record how your try at recovering went."""
        tried = {"fix": fix, "instead": instead, "strategy": strategy}
        told = _message(outside.ReportedOutcome, failure=failure, recovered=recovered, **tried)
        return self._driving().handled(task, told)

    @_hosted
    def claim(self, task: str, *, summary: str = "") -> Standing:
        """Have the engine check the target. It completes the task, or says what is missing."""
        return self._driving().claim(task, _message(outside.DoneClaim, summary=summary))

    def close(self) -> None:
        """Pause what this client still runs, and close its connections."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _desk(self) -> Desk:
        return Desk(self._calls.app)

    def _driving(self) -> Driving:
        desk = self._desk()
        return Driving(desk.app, desk.caller)

    def _load(
        self, task: Task, workspace: File | None, inputs: Values | None, budget: Values | None
    ) -> Loaded:
        if isinstance(task, Mapping):
            return self._desk().load(task, Path(workspace or "."), inputs, budget)
        return self._desk().load(Path(task), Path(workspace) if workspace else None, inputs, budget)


def _message(kind: type[M], **fields: object) -> M:
    return Document.from_data("argument", fields).to(kind)


def _require_one_of(literal: object, value: str | None, what: str) -> None:
    if value is not None and value not in get_args(literal):
        raise BadInput(f'"{value}" is not a {what}{suggest(value, get_args(literal))}')
