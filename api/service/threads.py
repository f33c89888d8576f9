"""A thread as a whole: reading it, and preparing its next task."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from toedac.domain.errors import BadInput, NotFound, Refused
from toedac.domain.heritage import Heritage
from toedac.domain.spec import Target
from toedac.domain.text import SHORT_ID, at_most, clean, shorten
from toedac.engine.session.notify import scripts_touched
from toedac.engine.session.ownership import Taken, require_free
from toedac.projections.family import descendants
from toedac.projections.report import Report
from toedac.projections.threads import ThreadReport, thread_report
from toedac.service.branching import going_on_in
from toedac.service.history import HistoryService
from toedac.service.insiders import refuse_insider
from toedac.storage.holdings import past_pruned, read_checkpoint
from toedac.taskfile.load import Loaded, load_task
from toedac.taskfile.options import Options
from toedac.threads.bequest import bequest
from toedac.threads.criteria import proven_in
from toedac.threads.line import LineOfWork, line_of_work

_NAMED = 3


class NextTask(NamedTuple):
    task: Loaded
    """With all that it inherits."""
    thread: str
    warnings: list[str]

    def warning(self, report: Report) -> Report:
        """For callers that hear no notices."""
        return report.model_copy(update={"warning": "\n".join(self.warnings) or None})


class ThreadService(HistoryService):
    def report(self, name: str) -> ThreadReport:
        """``name`` is the thread's id, or that of one of its tasks."""
        thread = self.thread(self._place(name)[0])
        line = line_of_work(self._app.log, thread.tasks)
        own = {state.id: state for state in line.everywhere}
        states = [own.get(task) or self._state(task) for task in thread.tasks]
        latest = line.latest if line.tasks else states[-1]
        return thread_report(dict(thread), latest, states, proven_in(line).binding)

    def follow_up(
        self,
        name: str,
        task: Path | Mapping[str, Any] | Target | str,
        options: Options,
        workspace: Path | None = None,
        drop: Sequence[str] = (),
    ) -> NextTask:
        """Text is a goal. Nothing is stored."""
        self.caller.acting("control")
        log, (thread, named) = self._app.log, self._place(name)
        roots = self.thread(thread).tasks
        line = line_of_work(log, roots, named)
        if not line.tasks:
            log.require_own(roots[-1])
        family = [*roots, *(each.id for s in line.everywhere for each in descendants(log, s))]
        refuse_insider(log, family, "continue that task's thread")
        earlier = None if workspace else line.latest.worktree
        folder = workspace or going_on_in(line.latest)
        if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir can raise.
            hint = "" if workspace else "; if it has moved, give --workspace DIR"
            raise BadInput(f"the workspace {folder} is not a folder{hint}")
        warnings = list(self._unfinished(line))
        heritage = bequest(line, drop, warnings.append)
        heritage = self._with_trusted_notify(heritage, folder, warnings.append)
        heritage = heritage.model_copy(update={"withheld": self._withheld(line)})
        task = Target(goal=clean(task)) if isinstance(task, str) else task
        loaded = load_task(task, self._app.settings, replace(options, heritage=heritage), folder)
        loaded = loaded._replace(worktree=earlier or options.worktree, label=options.label)
        if loaded.spec.outside and heritage.services:
            names = ", ".join(heritage.services)
            warnings.append(f"for an outside agent, toedac does not restart {names}")
        for warning in warnings:
            self._app.notice(f"warning: {warning}")
        return NextTask(loaded, thread, warnings)

    def _place(self, name: str) -> tuple[str, str | None]:
        """The thread, and the root task if it is a task that was named."""
        found: list[tuple[str, str | None]] = []
        with suppress(NotFound):
            found.append((self._app.log.find_thread(name), None))
        with suppress(NotFound):
            root = self.root(name)
            found.append((root.thread, root.id))
        if not found:
            asked = shorten(clean(name), 80)
            raise NotFound(f'there is no thread or task "{asked}"; `toedac threads` shows them')
        if found[0][0] != found[-1][0]:
            raise BadInput(f'"{name}" is ambiguous: it starts {found[0][0]}, {found[-1][1]}')
        return found[0]

    def _with_trusted_notify(
        self, heritage: Heritage, folder: Path, warn: Callable[[str], None]
    ) -> Heritage:
        """Its script would count as the owner's, though an earlier agent may have edited it."""
        notify, since = heritage.basis.notify, self._app.log.created(heritage.follows)
        if not (notify and notify.run) or notify == self._app.settings.notify:
            return heritage
        if not (touched := scripts_touched(notify.run, folder, since)):
            return heritage
        warn(
            f"`notify` is not inherited, since {touched[0]} has changed since task "
            f"{heritage.follows[:SHORT_ID]} began; read it, and give `notify` in a task file"
        )
        basis = heritage.basis.model_copy(update={"notify": None})
        return heritage.model_copy(update={"basis": basis})

    def _withheld(self, line: LineOfWork) -> dict[str, str]:
        """A secret that was only in an earlier task's environment is known by its files alone."""
        ends = [stretch.end for state in line.tasks for stretch in state.trail.stretches]
        with suppress(IndexError):
            last = read_checkpoint(past_pruned(self._app.log.blobs.get), ends[-1])
            return {key: last.files[key] for key, why in last.left_out.items() if why == "secret"}
        return {}

    def _unfinished(self, line: LineOfWork) -> Iterator[str]:
        unfinished = [state for state in reversed(line.tasks) if not state.final]
        log = self._app.log
        for state in (each for root in unfinished for each in (root, *descendants(log, root))):
            short = state.id[:SHORT_ID]
            stop = f"`toedac pause {short}` or `toedac cancel {short}`"
            try:
                require_free(state, log.leases)
            except Taken:
                raise Refused(
                    f"task {short} of this thread is still running in the same workspace; wait "
                    f"for it, or {stop}"
                ) from None
            if state.session:
                raise Refused(
                    f"the runner of task {short} of this thread is dead, but what it started may "
                    f"still be at work in the same workspace; `toedac resume {short}` takes it "
                    f"over, and {stop} stops it"
                )
        yield from at_most(
            _NAMED,
            [
                f"task {s.id[:SHORT_ID]} of this thread is unfinished ({s.status}), so "
                f"its criteria do not bind; `toedac resume {s.id[:SHORT_ID]}` goes on with it, "
                f"and `toedac cancel {s.id[:SHORT_ID]}` ends it"
                for s in unfinished
            ],
        )
