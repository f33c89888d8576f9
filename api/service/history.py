"""What every role may read. Ids may be unique prefixes; a point is a version or a time."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from toedac.app import App
from toedac.domain.errors import BadInput, NotFound
from toedac.domain.state import Status
from toedac.domain.text import clean, shorten
from toedac.experience.recall import Recall
from toedac.experience.strategies import Grouping
from toedac.projections.decision import Decision, explain
from toedac.projections.diff import Difference, compare
from toedac.projections.evidence import find_blob, list_evidence
from toedac.projections.lines import Selection, TimelineEntry, in_full
from toedac.projections.points import moment, resolve
from toedac.projections.report import Report
from toedac.rows import EvidenceItem, OpenRequest, Page, StrategyRate, TaskSummary, ThreadSummary

T = TypeVar("T")
Point = int | str | datetime
EVERYTHING = 10**9


class Reading:
    def __init__(self, app: App) -> None:
        self.app = app

    def threads(self, after: str | None = None, limit: int = EVERYTHING) -> Page[ThreadSummary]:
        rows = self.app.views.threads(after=after and clean(after), limit=limit + 1)
        return _page([ThreadSummary(**row) for row in rows], limit, lambda t: t.tasks[-1])

    def thread(self, thread: str) -> ThreadSummary:
        [row] = self.app.views.threads(self.app.log.find_thread(thread))
        return ThreadSummary(**row)

    def tasks(
        self,
        status: Status | None = None,
        project: str | None = None,
        after: str | None = None,
        limit: int = EVERYTHING,
    ) -> Page[TaskSummary]:
        project, after = project and clean(project), after and clean(after)
        rows = self.app.views.tasks(status, project, limit + 1, after)
        return _page([TaskSummary(**row) for row in rows], limit, lambda task: task.id)

    def show(self, task: str, at: Point | None = None) -> Report:
        log = self.app.log
        task = log.find_task(task)
        version = None if at is None else resolve(log, task, str(at), "at")
        return self.app.report(log.load(task, version).state, as_then=at is not None)

    def timeline(
        self,
        task: str,
        selection: Selection | None = None,
        descendants: bool = False,
        after: str | None = None,
        limit: int = EVERYTHING,
    ) -> Page[TimelineEntry]:
        app, task = self.app, self.app.log.find_task(task)
        lines = app.views.page(
            task, selection, position(after), limit=limit + 1, descendants=descendants
        )
        return _page(in_full(app.log, lines), limit, lambda line: str(line.position))

    def diff(self, task: str, before: Point, after: Point, files: bool = False) -> Difference:
        log = self.app.log
        task = log.find_task(task)
        versions = resolve(log, task, str(before), "from"), resolve(log, task, str(after), "to")
        return compare(log, task, *versions, files)

    def decision(self, task: str, version: int) -> Decision:
        log = self.app.log
        task = log.find_task(task)
        if found := explain(log, task, resolve(log, task, version)):
            return found
        raise NotFound(f"event {version} of task {task} is no decision")

    def evidence(
        self, task: str, after: str | None = None, limit: int = EVERYTHING
    ) -> Page[EvidenceItem]:
        start = position(after)
        items = list_evidence(self.app.log, self.app.log.find_task(task))[start:][: limit + 1]
        return _page([EvidenceItem(**item) for item in items], limit, lambda _: str(start + limit))

    def content(self, task: str, digest: str) -> bytes:
        """One piece of this task's evidence, as it was stored."""
        log = self.app.log
        return log.blobs.get(find_blob(log, log.find_task(task), digest)["hash"])

    def inbox(self, after: str | None = None, limit: int = EVERYTHING) -> Page[OpenRequest]:
        rows = self.app.views.inbox(after and clean(after), limit + 1)
        return _page([OpenRequest(**row) for row in rows], limit, lambda request: request.id)

    def recall(
        self,
        target: str = "",
        error: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
    ) -> Recall:
        from toedac.execution.secrets import Vault

        if limit < 1 or not 0 <= (min_score or 0) <= 1:
            raise BadInput("limit must be at least 1, and min_score between 0 and 1")
        # Stored errors went through the same cleaning, so their fingerprints agree.
        vault = Vault((), {})
        target, error = (vault.text(text.encode(errors="replace")) for text in (target, error))
        wanted = self._known_class(failure_class)
        return self.app.experience.recall(target, error, wanted, limit, min_score)

    def strategies(
        self,
        by: Grouping | None = None,
        failure_class: str | None = None,
        project: str | None = None,
        since: str | datetime | None = None,
    ) -> list[StrategyRate]:
        start = None if since is None else moment("since", str(since))
        wanted = self._known_class(failure_class)
        rows = self.app.experience.strategies(by, wanted, project and clean(project), start)
        return [StrategyRate(**row) for row in rows]

    def _known_class(self, name: str | None) -> str | None:
        return self.app.experience.require_class(name) if name else None


def position(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise BadInput(f'"{shorten(cursor, 40)}" is no place in this list; give what it returned')
    return int(cursor or 0)


def _page(items: Sequence[T], limit: int, cursor: Callable[[T], str]) -> Page[T]:
    """``items`` has one more than ``limit`` if there is a next page."""
    more = len(items) > limit
    return Page(items=list(items[:limit]), next=cursor(items[limit - 1]) if more else None)
