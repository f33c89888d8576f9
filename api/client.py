"""The Python API. It acts as the owner, like the command."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from toedac.app import App
from toedac.calls import LOGGER, ClientCalls, tell
from toedac.domain.base import Model
from toedac.domain.changes import Reverted
from toedac.domain.errors import BadInput
from toedac.domain.failures import Strategy
from toedac.domain.requests import Verdict
from toedac.domain.state import Status
from toedac.engine.outside.advice import Advice
from toedac.execution.documents.document import Document
from toedac.experience.curation import ExperienceRecord
from toedac.experience.recall import Recall
from toedac.experience.strategies import Grouping
from toedac.outside import messages as outside
from toedac.outside.standing import Facts, Outlook, Standing
from toedac.projections.comparison.model import Comparison
from toedac.projections.lines import TimelineEntry
from toedac.projections.live import AgentOutput
from toedac.projections.patch import Patch
from toedac.projections.report import ForkReport, Report
from toedac.projections.status.overview import Dismissal, Overview
from toedac.projections.threads import ThreadReport
from toedac.rows import OpenRequest, Permission, StrategyRate, TaskSummary
from toedac.service import Service
from toedac.service.base import Point
from toedac.taskfile.load import Loaded, names_a_file
from toedac.taskfile.options import Options, Values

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
        worktree: bool = False,
    ) -> Report:
        """Start a task from a file or a dict, and drive it until it ends or rests."""
        return self._service.tasks.run(
            self._load(task, workspace, inputs, budget, worktree), thread
        )

    @_hosted
    def create(
        self,
        task: Task,
        *,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
        worktree: bool = False,
    ) -> Report:
        """Store a task and run nothing, to have its id before `resume` drives it."""
        return self._service.tasks.create(
            self._load(task, workspace, inputs, budget, worktree), thread
        )

    @_hosted
    def continue_thread(
        self,
        thread: str,
        goal: Task,
        *,
        checks: Sequence[str] = (),
        drop: Sequence[str] = (),
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        worktree: bool = False,
    ) -> Report:
        """Run a thread's next task: a goal, a file or a dict. Earlier results must still hold."""
        if isinstance(checks, str) or isinstance(drop, str):
            raise BadInput("checks and drop take lists")
        is_file = isinstance(goal, os.PathLike) or (isinstance(goal, str) and names_a_file(goal))
        written: Any = Path(str(goal)) if is_file else goal
        options = Options(inputs or {}, budget or {}, checks=checks, worktree=worktree)
        service = self._service
        folder = Path(workspace) if workspace else None
        new = service.threads.follow_up(thread, written, options, folder, drop)
        return new.warning(service.tasks.run(new.task, new.thread))

    @_hosted
    def thread(self, thread: str) -> ThreadReport:
        """A thread's tasks, and the criteria that must still hold."""
        return self._service.threads.report(thread)

    @_hosted
    def resume(self, task: str, *, note: str | None = None, fix: str | None = None) -> Report:
        """Drive a stored task here, even if it is queued. `fix` is for its unmet criteria."""
        return self._service.tasks.resume_here(task, note, fix)

    @_hosted
    def submit(
        self,
        task: Task,
        *,
        queue: str | None = None,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
        worktree: bool = False,
    ) -> Report:
        """Leave a file, a dict, or a stored task that is named by its id, to workers."""
        tasks = self._service.tasks
        if not (stored := isinstance(task, str) and tasks.stored_as(task)):
            return tasks.submit(
                self._load(task, workspace, inputs, budget, worktree), queue, thread
            )
        if workspace or inputs or budget or thread or worktree:
            raise BadInput("a stored task takes only queue; `amend` changes it")
        return tasks.leave_to_workers(stored, queue)

    @_hosted
    def amend(self, task: str, new: Task, *, inputs: Values | None = None) -> Report:
        """Replace a task that is not running with a file or a dict. `resume` goes on."""
        written = new if isinstance(new, Mapping) else Path(new)
        return self._service.tasks.amend(task, written, inputs or {})

    @_hosted
    def fork(self, task: str, at: Point, into: File, *, trust: bool = False) -> ForkReport:
        """Make a new, paused task from a point of a task's history, with its files in a folder."""
        return self._service.archive.fork(task, at, Path(into), trust)

    @_hosted
    def pause(self, task: str) -> Report:
        """Stop a task for now, whichever process runs it."""
        return self._service.tasks.pause(task)

    @_hosted
    def cancel(self, task: str) -> Report:
        """End a task for good, and run its `undo` commands."""
        return self._service.tasks.cancel(task)

    @_hosted
    def status(self, *, since: datetime | str | None = None) -> Overview:
        """What needs you, what is running, and what has finished since; by default in a day."""
        return self._service.status.overview(since)

    @_hosted
    def dismiss(self, *tasks: str) -> list[Dismissal]:
        """Take tasks out of what needs you, until something new happens to them."""
        return self._service.status.dismiss(tasks)

    @_hosted
    def inbox(self) -> list[OpenRequest]:
        """The questions that wait for an answer, the oldest first."""
        return self._service.history.inbox().items

    @_hosted
    def answer(
        self,
        request: str,
        verdict: Verdict,
        *,
        fix: str | None = None,
        instead: str | None = None,
        set: str | None = None,
        budget: Values | None = None,
        text: str | None = None,
        always: bool = False,
        go: bool = False,
    ) -> Report:
        """Answer a request. `always` permits its fix in the project; `go` resumes the task."""
        tasks = self._service.tasks
        answered = tasks.answer(request, verdict, fix, budget, text, instead, set, always)
        return tasks.go_on(answered) if go else answered

    @_hosted
    def permissions(self, *, project: str | None = None) -> list[Permission]:
        """The fixes that may run unattended, in one project or in all. The oldest first."""
        return self._service.permissions.in_force(project)

    @_hosted
    def revoke_permission(self, permission: str) -> Permission:
        """Take one back, also from tasks that are under way."""
        return self._service.permissions.revoke(permission)

    @_hosted
    def tasks(
        self, *, status: Status | None = None, project: str | None = None
    ) -> list[TaskSummary]:
        """The newest first."""
        return self._service.history.tasks(status, project).items

    @_hosted
    def show(self, task: str, *, at: Point | None = None) -> Report:
        """A task now, or as it was at an event's version or at a time, with any `decision`."""
        return self._service.history.show(task, at)

    @_hosted
    def timeline(self, task: str, *, descendants: bool = False) -> list[TimelineEntry]:
        """Everything that happened to a task, or to the tasks of a thread."""
        return self._service.history.timeline(task, descendants=descendants).items

    @_hosted
    def output(self, task: str) -> list[AgentOutput]:
        """The latest lines of each agent that is at work for a task or its descendants."""
        return self._service.history.output(task)

    @_hosted
    def evidence(self, task: str, hash: str) -> bytes:
        """One piece of a task's evidence, as it was stored."""
        return self._service.history.piece(task, hash)[1]

    @_hosted
    def compare(self, task: str, other: str | None = None) -> Comparison:
        """A task against another; by default the last completed with its goal and workspace."""
        return self._service.comparing.compare(task, other)

    @_hosted
    def diff(self, task: str) -> Patch:
        """What a task has changed. Its `content` is for `git apply`."""
        return self._service.review.patch(task)

    @_hosted
    def revert(self, task: str, *paths: File, dry_run: bool = False) -> Reverted:
        """Put back the files that a task changed, or those at some paths of its workspace."""
        return self._service.review.revert(task, [os.fspath(path) for path in paths], dry_run)

    @_hosted
    def recall(
        self,
        *,
        error: str = "",
        target: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
        command: str = "",
        workspace: File = ".",
    ) -> Recall:
        """What was tried on failures like this one, and the remedies for it in that folder."""
        wanted = (failure_class, limit, min_score, command, Path(workspace))
        return self._service.experience.recall(target, error, *wanted)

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
        return self._service.experience.report(**tried, recovered=recovered, project=project)[0]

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
        return self._service.experience.strategies(by, failure_class, project, since)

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
        return self._service.outside.open(told)

    @_hosted
    def standing(self, task: str) -> Standing:
        """Where such a task stands, and what to do next."""
        return self._service.outside.status(task)

    @_hosted
    def observe(self, task: str, *, facts: Sequence[str] = (), probes: Items = ()) -> Facts:
        """Record what you have seen, and have the engine run probes."""
        told = _message(outside.ReportedFacts, facts=facts, probes=probes)
        return self._service.outside.observe(task, told)

    @_hosted
    def estimate(self, task: str, *, risks: Sequence[str] = ()) -> Outlook:
        """Record the risks that you see, and learn how similar tasks went."""
        return self._service.outside.estimate(task, _message(outside.ReportedRisks, risks=risks))

    @_hosted
    def plan(self, task: str, *, steps: Items = (), criteria: Items = ()) -> Standing:
        """Record your steps, and add criteria."""
        told = _message(outside.ReportedPlan, steps=steps, criteria=criteria)
        return self._service.outside.plan(task, told)

    @_hosted
    def act(
        self, task: str, action: str, *, summary: str = "", command: str = "", output: str = ""
    ) -> Standing:
        """Record what you did. That is trace, never evidence."""
        told = _message(
            outside.ReportedAction, action=action, summary=summary, command=command, output=output
        )
        return self._service.outside.act(task, told)

    @_hosted
    def fail(self, task: str, action: str, *, error: str, command: str = "") -> Advice:
        """Record a failure, and get the ways to recover from it, the best first."""
        told = _message(outside.ReportedFailure, action=action, error=error, command=command)
        return self._service.outside.fail(task, told)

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
        return self._service.outside.handled(task, told)

    @_hosted
    def claim(self, task: str, *, summary: str = "") -> Standing:
        """Have the engine check the target. It completes the task, or says what is missing."""
        return self._service.outside.claim(task, _message(outside.DoneClaim, summary=summary))

    def close(self) -> None:
        """Pause what this client still runs, and close its connections."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _service(self) -> Service:
        return Service(self._calls.app, audience=tell)

    def _load(
        self,
        task: Task,
        workspace: File | None,
        inputs: Values | None,
        budget: Values | None,
        worktree: bool,
    ) -> Loaded:
        written, options = (
            task if isinstance(task, Mapping) else Path(task),
            Options(inputs or {}, budget or {}, worktree=worktree),
        )
        return self._service.tasks.load(written, options, Path(workspace) if workspace else None)


def _message(kind: type[M], **fields: object) -> M:
    return Document.from_data("argument", fields).to(kind)
