"""The Python API. It acts as the owner, like the command."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from toedac.client_parts.base import File, hosted
from toedac.client_parts.experience import ExperienceMethods
from toedac.client_parts.outside import OutsideMethods
from toedac.domain.changes import Reverted
from toedac.domain.errors import BadInput
from toedac.domain.requests import Verdict
from toedac.domain.state import Status
from toedac.projections.changes.patch import Patch
from toedac.projections.comparison.model import Comparison
from toedac.projections.live import AgentOutput
from toedac.projections.report import ForkReport, Report
from toedac.projections.status.overview import Dismissal, Overview
from toedac.projections.threads import ThreadReport
from toedac.projections.timeline.lines import TimelineEntry
from toedac.rows import OpenRequest, Permission, RunningService, TaskSummary
from toedac.service.base import Point
from toedac.taskfile.load import Loaded, names_a_file
from toedac.taskfile.options import Options, Values

F = TypeVar("F", bound=Callable[..., Any])
Task = File | Mapping[str, Any]


class Client(ExperienceMethods, OutsideMethods):
    """Runs and reads the tasks of one database. It may be shared between threads."""

    def action(self, function: F, name: str | None = None) -> F:
        """Let tasks run a plain or async function as `call: registered:NAME`. A decorator too."""
        name = name or getattr(function, "__name__", "")
        if not callable(function):
            raise BadInput("action takes a function, and then its name")
        if not name.isidentifier():
            raise BadInput(f'"{name}" cannot name a function; give an identifier as name')
        self._calls.functions[name] = function
        return function

    @hosted
    def run(
        self,
        task: Task,
        *,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
        worktree: bool = False,
        label: str | None = None,
    ) -> Report:
        """Start a task from a file or a dict, and drive it until it ends or rests."""
        return self._service.tasks.run(
            self._load(task, workspace, inputs, budget, worktree, label), thread
        )

    @hosted
    def create(
        self,
        task: Task,
        *,
        workspace: File | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
        thread: str | None = None,
        worktree: bool = False,
        label: str | None = None,
    ) -> Report:
        """Store a task and run nothing, to have its id before `resume` drives it."""
        return self._service.tasks.create(
            self._load(task, workspace, inputs, budget, worktree, label), thread
        )

    @hosted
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
        label: str | None = None,
    ) -> Report:
        """Run a thread's next task: a goal, a file or a dict. Earlier results must still hold."""
        if isinstance(checks, str) or isinstance(drop, str):
            raise BadInput("checks and drop take lists")
        is_file = isinstance(goal, os.PathLike) or (isinstance(goal, str) and names_a_file(goal))
        written: Any = Path(str(goal)) if is_file else goal
        options = Options(inputs or {}, budget or {}, checks=checks, worktree=worktree, label=label)
        service = self._service
        folder = Path(workspace) if workspace else None
        new = service.threads.follow_up(thread, written, options, folder, drop)
        return new.warning(service.tasks.run(new.task, new.thread))

    @hosted
    def thread(self, thread: str) -> ThreadReport:
        """A thread's tasks, and the criteria that must still hold."""
        return self._service.threads.report(thread)

    @hosted
    def resume(self, task: str, *, note: str | None = None, fix: str | None = None) -> Report:
        """Drive a stored task here, even if it is queued. `fix` is for its unmet criteria."""
        return self._service.tasks.resume_here(task, note, fix)

    @hosted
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
        label: str | None = None,
    ) -> Report:
        """Leave a file, a dict, or a stored task that is named by its id, to workers."""
        tasks = self._service.tasks
        if not (stored := isinstance(task, str) and tasks.stored_as(task)):
            return tasks.submit(
                self._load(task, workspace, inputs, budget, worktree, label), queue, thread
            )
        if workspace or inputs or budget or thread or worktree or label:
            raise BadInput("a stored task takes only queue; `amend` changes it")
        return tasks.leave_to_workers(stored, queue)

    @hosted
    def amend(self, task: str, new: Task, *, inputs: Values | None = None) -> Report:
        """Replace a task that is not running with a file or a dict. `resume` goes on."""
        written = new if isinstance(new, Mapping) else Path(new)
        return self._service.tasks.amend(task, written, inputs or {})

    @hosted
    def fork(self, task: str, at: Point, into: File, *, trust: bool = False) -> ForkReport:
        """Make a new, paused task from a point of a task's history, with its files in a folder."""
        return self._service.archive.fork(task, at, Path(into), trust)

    @hosted
    def pause(self, task: str) -> Report:
        """Stop a task for now, whichever process runs it."""
        return self._service.tasks.pause(task)

    @hosted
    def cancel(self, task: str) -> Report:
        """End a task for good, and run its `undo` commands."""
        return self._service.tasks.cancel(task)

    @hosted
    def status(self, *, since: datetime | str | None = None) -> Overview:
        """What needs you, what is running, and what has finished since; by default in a day."""
        return self._service.status.overview(since)

    @hosted
    def dismiss(self, *tasks: str) -> list[Dismissal]:
        """Take tasks out of what needs you, until something new happens to them."""
        return self._service.status.dismiss(tasks)

    @hosted
    def services(self) -> list[RunningService]:
        """What tasks have left running, the oldest first."""
        return self._service.services.running()

    @hosted
    def stop_services(self, *ids: str) -> list[RunningService]:
        """End those of these services, tasks or threads; by default, all on this machine."""
        return self._service.services.stop(ids)

    @hosted
    def inbox(self) -> list[OpenRequest]:
        """The questions that wait for an answer, the oldest first."""
        return self._service.history.inbox().items

    @hosted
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

    @hosted
    def permissions(self, *, project: str | None = None) -> list[Permission]:
        """The fixes that may run unattended, in one project or in all. The oldest first."""
        return self._service.permissions.in_force(project)

    @hosted
    def revoke_permission(self, permission: str) -> Permission:
        """Take one back, also from tasks that are under way."""
        return self._service.permissions.revoke(permission)

    @hosted
    def tasks(
        self, *, status: Status | None = None, project: str | None = None
    ) -> list[TaskSummary]:
        """The newest first."""
        return self._service.history.tasks(status, project).items

    @hosted
    def show(self, task: str, *, at: Point | None = None) -> Report:
        """A task now, or as it was at an event's version or at a time, with any `decision`."""
        return self._service.history.show(task, at)

    @hosted
    def timeline(self, task: str, *, descendants: bool = False) -> list[TimelineEntry]:
        """Everything that happened to a task, or to the tasks of a thread."""
        return self._service.history.timeline(task, descendants=descendants).items

    @hosted
    def output(self, task: str) -> list[AgentOutput]:
        """The latest lines of each agent that is at work for a task or its descendants."""
        return self._service.history.output(task)

    @hosted
    def evidence(self, task: str, hash: str) -> bytes:
        """One piece of a task's evidence, as it was stored."""
        return self._service.history.piece(task, hash)[1]

    @hosted
    def compare(self, task: str, other: str | None = None) -> Comparison:
        """A task against another; by default the last completed with its goal and workspace."""
        return self._service.comparing.compare(task, other)

    @hosted
    def diff(self, task: str) -> Patch:
        """What a task has changed. Its `content` is for `git apply`."""
        return self._service.review.patch(task)

    @hosted
    def revert(self, task: str, *paths: File, dry_run: bool = False) -> Reverted:
        """Put back the files that a task changed, or those at some paths of its workspace."""
        return self._service.review.revert(task, [os.fspath(path) for path in paths], dry_run)

    def close(self) -> None:
        """Pause what this client still runs, and close its connections."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(
        self,
        task: Task,
        workspace: File | None,
        inputs: Values | None,
        budget: Values | None,
        worktree: bool,
        label: str | None,
    ) -> Loaded:
        written, options = (
            task if isinstance(task, Mapping) else Path(task),
            Options(inputs or {}, budget or {}, worktree=worktree, label=label),
        )
        return self._service.tasks.load(written, options, Path(workspace) if workspace else None)
