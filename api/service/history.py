"""What every role may read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from toedac.domain.errors import BadInput, NotFound, Unavailable, require_one_of
from toedac.domain.state import Status, TaskState
from toedac.domain.text import clean, pack_path, shorten
from toedac.domain.work import Process
from toedac.projections.browsing import Browser
from toedac.projections.changes.diff import Difference, compare
from toedac.projections.decision import Decision, explain
from toedac.projections.evidence import find_blob, list_evidence, list_files
from toedac.projections.live import AgentOutput
from toedac.projections.points import read_point, resolve
from toedac.projections.report import Report
from toedac.projections.threads import ThreadSummary
from toedac.projections.timeline import following
from toedac.projections.timeline.lines import Line, Selection, TimelineEntry, in_full
from toedac.rows import EvidenceItem, OpenRequest, Page, TaskSummary
from toedac.service.base import Part, Point
from toedac.storage.files.checkouts import counterparts, own_worktrees

T = TypeVar("T")
EVERYTHING = 10**9


class HistoryService(Part):
    def threads(self, after: str | None = None, limit: int = EVERYTHING) -> Page[ThreadSummary]:
        rows = self._app.views.threads(after=after and clean(after), limit=limit + 1)
        return _page([ThreadSummary(**row) for row in rows], limit, lambda t: t.tasks[-1])

    def thread(self, thread: str) -> ThreadSummary:
        [row] = self._app.views.threads(self._app.log.find_thread(thread))
        return ThreadSummary(**row)

    def tasks(
        self,
        status: str | None = None,
        project: str | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> Page[TaskSummary]:
        require_one_of(Status, status, "status")
        limit = limit or EVERYTHING
        project, after = project and clean(project), after and clean(after)
        rows = self._app.views.tasks(status, project, limit + 1, after)
        dead = self.dead_runners()
        found = [TaskSummary(**row, runner_dead=row["id"] in dead) for row in rows]
        return _page(found, limit, lambda task: task.id)

    def dead_runners(self) -> set[str]:
        """The tasks whose sessions have lost theirs."""
        return {
            row["id"]
            for row in self._app.views.sessions()
            if self._has_died(row["id"], row["version"], Process.model_validate(row["runner"]))
        }

    def find(self, task: str) -> str:
        return self._app.log.find_task(task)

    def thread_named(self, name: str) -> ThreadSummary | None:
        """None if the name is a task's."""
        with suppress(NotFound):
            self.find(name)
            return None
        try:
            return self.thread(name)
        except NotFound:
            raise NotFound(
                f'there is no task "{shorten(clean(name), 80)}", and no such thread; '
                "`toedac list` and `toedac threads` show them"
            ) from None

    def latest_unfinished(self, workspace: Path) -> str | None:
        """With the tasks that `--worktree` has taken out of that folder."""
        ours = own_worktrees(self._app.home)
        moved = [] if workspace.is_relative_to(ours) else counterparts(workspace)
        folders = [workspace, *(folder for folder in moved if folder.is_relative_to(ours))]
        return next(iter(self._app.views.unfinished_in([pack_path(str(f)) for f in folders])), None)

    def root(self, task: str) -> TaskState:
        return self._root(self._state(task))

    def is_imported(self, task: str) -> bool:
        return self._app.log.is_imported(task)

    def version(self, task: str, point: Point, option: str) -> int:
        """``option`` names the input in errors."""
        return resolve(self._app.log, task, str(point), option)

    def show(
        self, task: str, at: Point | None = None, option: str = "at", hindsight: bool = False
    ) -> Report:
        """Without ``hindsight`` a point holds nothing that came later, and so never changes."""
        if at is None:
            return self._report(self._state(task))
        task = self.find(task)
        version = self.version(task, at, option)
        report = self._report(self._app.log.load(task, version).state, as_then=True)
        return report.model_copy(update={"decision": self.explain(task, version, hindsight)})

    def explain(self, task: str, version: int, hindsight: bool = True) -> Decision | None:
        return explain(self._app.log, task, version, hindsight)

    def timeline(
        self,
        task: str,
        selection: Selection | None = None,
        descendants: bool = False,
        after: str | None = None,
        limit: int = EVERYTHING,
    ) -> Page[TimelineEntry]:
        """Of a task, or of all the tasks of a thread."""
        thread, start = self.thread_named(task), position(after)
        lines = [
            line
            for each in (thread.tasks if thread else [self.find(task)])
            for line in self._app.views.page(
                each, selection, start, limit=limit + 1, descendants=descendants
            )
        ]
        lines.sort(key=lambda line: line.position)
        return _page(self.in_full(lines[: limit + 1]), limit, lambda line: str(line.position))

    def last_of(
        self, tasks: Sequence[str], selection: Selection, descendants: bool, last: int
    ) -> dict[str, int]:
        """How many of the tasks' last lines belong to each."""
        shares: dict[str, int] = {}
        for task in reversed(tasks):
            if left := last - sum(shares.values()):
                tail = self._app.views.page(task, selection, 0, None, left, True, descendants)
                shares[task] = len(tail)
        return dict(reversed(shares.items()))

    def window(
        self, task: str, selection: Selection, start: str | None, end: str | None
    ) -> tuple[Selection, int, int | None]:
        """Times narrow the selection. Versions give the positions to read between."""
        log, views = self._app.log, self._app.views
        first = None if start is None else read_point(log, task, start, "--from")
        final = None if end is None else read_point(log, task, end, "--to")
        if first and final and type(first) is type(final) and first > final:  # type: ignore[operator]
            raise BadInput(f"--from {start} is later than --to {end}")
        after = views.position(task, first) - 1 if isinstance(first, int) else 0
        before = views.position(task, final) + 1 if isinstance(final, int) else None
        since, until = (at if isinstance(at, datetime) else None for at in (first, final))
        return selection.model_copy(update={"since": since, "until": until}), after, before

    def pages(
        self,
        task: str,
        selection: Selection,
        after: int,
        before: int | None,
        descendants: bool,
        last: int | None = None,
        follow: bool = False,
    ) -> Iterator[list[Line]]:
        views = self._app.views
        if last and (tail := views.page(task, selection, after, before, last, True, descendants)):
            after, before = tail[0].position - 1, tail[-1].position + 1
        if follow:
            return following.follow(views, task, selection, after, descendants)
        return views.pages(task, selection, after, before, descendants)

    def output(self, task: str, descendants: bool = True) -> list[AgentOutput]:
        rows = self._app.views.live_output(self.find(task), descendants)
        return [AgentOutput(**row) for row in rows]

    def in_full(self, lines: list[Line]) -> list[TimelineEntry]:
        return in_full(self._app.log, lines) if lines else []

    def standing(self, task: str) -> tuple[str, int]:
        return self._app.views.standing(task)

    def growth(self) -> Iterator[int]:
        """The log's last position, for ever, whenever it may have moved."""
        with closing(following.LogListener(self._app.log.database)) as listener:
            while True:
                listener.wait()
                with suppress(Unavailable):
                    yield self.browser().position()

    def browser(self) -> Browser:
        """The console's own reads. It remembers what it has replayed, so keep it."""
        return Browser(self._app.views)

    def diff(
        self, task: str, before: Point, after: Point, files: bool = False, option: str = ""
    ) -> Difference:
        task = self.find(task)
        first = self.version(task, before, option or "from")
        second = self.version(task, after, option or "to")
        return compare(self._app.log, task, first, second, files)

    def decision(self, task: str, version: int) -> Decision:
        task = self.find(task)
        if found := self.explain(task, self.version(task, version, "version")):
            return found
        raise NotFound(f"event {version} of task {task} is no decision")

    def evidence(
        self, task: str, after: str | None = None, limit: int = EVERYTHING, files: bool = False
    ) -> Page[EvidenceItem]:
        """With ``files``, those of its checkpoints instead."""
        start, listing = position(after), list_files if files else list_evidence
        items = listing(self._app.log, self.find(task))[start:][: limit + 1]
        return _page([EvidenceItem(**item) for item in items], limit, lambda _: str(start + limit))

    def piece(self, task: str, digest: str, name: str | None = None) -> tuple[EvidenceItem, bytes]:
        """One piece of this task's evidence, as it was stored."""
        item = find_blob(self._app.log, self.find(task), digest, name)
        return EvidenceItem(**item), self._app.log.blobs.get(item["hash"])

    def inbox(self, after: str | None = None, limit: int = EVERYTHING) -> Page[OpenRequest]:
        rows = self._app.views.inbox(after and clean(after), limit + 1)
        return _page([OpenRequest(**row) for row in rows], limit, lambda request: request.id)


def position(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise BadInput(f'"{shorten(cursor, 40)}" is no place in this list; give what it returned')
    return int(cursor or 0)


def _page(items: Sequence[T], limit: int, cursor: Callable[[T], str]) -> Page[T]:
    """``items`` has one more than ``limit`` if there is a next page."""
    more = len(items) > limit
    return Page(items=list(items[:limit]), next=cursor(items[limit - 1]) if more else None)
