"""Reading the projections. Each read first catches up with the log."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from toedac.domain.state import TaskState
from toedac.projections.inbox import project_inbox
from toedac.projections.queries import SQL
from toedac.projections.queued import project_queued
from toedac.projections.status import queries as of_status
from toedac.projections.status.outlines import project_outlines
from toedac.projections.tasks import project_tasks
from toedac.projections.timeline import project_timeline
from toedac.projections.timeline.lines import TASK_EVENTS, Line, Selection
from toedac.storage.database import Cursor, Parameters
from toedac.storage.follower import Follower, Logged
from toedac.storage.ids import one_match, searchable
from toedac.storage.log import Log

Row = dict[str, Any]
PAGE = 2000
_END = 2**63 - 1
_QUERIES = SQL | of_status.SQL
_BACKWARDS = SQL["page"].replace(b"position ASC", b"position DESC")


class _TaskTables:
    """They share one position, so they always agree with each other."""

    name = "views"
    events = frozenset(TASK_EVENTS.values())

    def apply(self, cursor: Cursor, batch: Sequence[Logged]) -> None:
        project_tasks(cursor, batch)
        project_timeline(cursor, batch)
        project_inbox(cursor, batch)
        project_queued(cursor, batch)
        project_outlines(cursor, batch)

    def clear(self, cursor: Cursor) -> None:
        cursor.execute(SQL["clear"], prepare=False)


class Views:
    def __init__(self, log: Log) -> None:
        self.log, self._database = log, log.database
        self.follower = Follower(log, _TaskTables())

    def tasks(
        self,
        status: str | None = None,
        project: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[Row]:
        wanted = {"status": status, "project": project, "limit": limit, "after": after}
        return self._read("tasks", wanted)

    def threads(
        self, thread: str | None = None, after: str | None = None, limit: int | None = None
    ) -> list[Row]:
        """``after`` is the latest task of the thread before."""
        return self._read("threads", {"thread": thread, "after": after, "limit": limit})

    def of_unfinished_families(self) -> list[str]:
        return [row["id"] for row in self._read("of_unfinished_families")]

    def unfinished_in(self, workspaces: list[str], conversation: str | None = None) -> list[str]:
        """For a conversation: with its own, and without those that were opened for another."""
        wanted = {"workspaces": workspaces, "conversation": conversation}
        return [row["id"] for row in self._read("unfinished_in", wanted)]

    def of_conversation(self, conversation: str) -> list[str]:
        return [row["id"] for row in self._read("of_conversation", [conversation])]

    def latest_in(self, workspaces: list[str], unfinished: bool) -> list[str]:
        return [row["id"] for row in self._read("latest_in", [workspaces, unfinished])]

    def other_runs(self, state: TaskState, behind: int = 0) -> list[Row]:
        """Of the same command in the same folder, through `exec`; the latest first."""
        self.follower.catch_up(behind=behind)
        wanted = [state.workspace, state.spec.target.goal, state.id]
        return self._database.rows(SQL["runs_of"], wanted)

    def completed_like(self, task: str, folders: list[str], part: str) -> list[str]:
        """With its goal, in those folders or any with that part; first the latest before it."""
        wanted = {"task": task, "folders": folders, "part": part}
        return [row["id"] for row in self._read("completed_like", wanted)]

    def runs_between(self, task: str, other: str, limit: int) -> list[str]:
        """The latest with the task's goal and workspace between the two, oldest first."""
        return [row["id"] for row in reversed(self._read("runs_between", [task, other, limit]))]

    def passed_between(self, moment: datetime, task: str, limit: int) -> list[Row]:
        """The commands of the task's project that `exec` began in that time, and that passed."""
        return self._read("passed_between", [moment, task, limit])

    def lines(
        self,
        task: str,
        selection: Selection | None = None,
        after: int = 0,
        before: int | None = None,
        limit: int = PAGE,
        last: bool = False,
    ) -> list[Line]:
        """A page of the task's own lines, between two of its versions and without them."""
        end = None if before is None else self.position(task, before - 1) + 1
        return self.page(task, selection, self.position(task, after), end, limit, last)

    def page(
        self,
        task: str,
        selection: Selection | None = None,
        after: int = 0,
        before: int | None = None,
        limit: int = PAGE,
        last: bool = False,
        descendants: bool = False,
    ) -> list[Line]:
        """Lines in log order, between two positions and without them.

        ``last`` takes the last ``limit`` of them instead of the first. ``descendants`` merges in
        the lines of the tasks below.
        """
        wanted = (selection or Selection()).parameters()
        wanted |= {"task": task, "descendants": descendants, "limit": _bounded(limit)}
        after, before = _bounded(after), _END if before is None else _bounded(before)
        self.follower.catch_up()
        if wanted["session"] is not None:
            [span] = self._database.rows(SQL["session_span"], wanted)
            after, before = (
                max(after, (span["first"] or _END) - 1),
                min(before, span["next"] or _END),
            )
        query = _BACKWARDS if last else SQL["page"]
        rows = self._database.rows(query, wanted | {"after": after, "before": before})
        return [Line(**row) for row in (reversed(rows) if last else rows)]

    def pages(
        self,
        task: str,
        selection: Selection | None = None,
        after: int = 0,
        before: int | None = None,
        descendants: bool = False,
    ) -> Iterator[list[Line]]:
        while page := self.page(task, selection, after, before, PAGE, descendants=descendants):
            yield page
            if len(page) < PAGE:
                return
            after = page[-1].position

    def live_output(self, task: str, descendants: bool) -> list[Row]:
        return self._read("live_output", {"task": task, "descendants": descendants})

    def position(self, task: str, version: int) -> int:
        """Where in the log the task got that version, or its last one; 0 before its first."""
        return next((r["position"] for r in self._read("position", [task, _bounded(version)])), 0)

    def standing(self, task: str) -> tuple[str, int]:
        """The task's status, and the position up to which the log was read for it."""
        [row] = self._read("standing", [task])
        return row["status"], row["end"]

    def inbox(self, after: str | None = None, limit: int | None = None) -> list[Row]:
        return self._read("inbox", {"after": after, "limit": limit})

    def families(self, since: datetime) -> list[Row]:
        """The tasks that `status` may show."""
        return self._read("families", {"since": since})

    def sessions(self) -> list[Row]:
        """Those that have not ended, though their runners may have died."""
        return self._read("sessions")

    def dismissed(self, tasks: list[str]) -> dict[str, str]:
        return {row["task"]: row["kind"] for row in self._read("dismissed", [tasks])}

    def find_request(self, prefix: str) -> tuple[str, str]:
        """A request's id and its task. Closed ones count, so that a prefix never changes hands."""
        rows = self._read("requests_by_prefix", {"prefix": searchable(prefix)})
        tasks = {row["id"]: row["task"] for row in rows}
        request = one_match("request", prefix, list(tasks), "`toedac inbox` shows the open ones")
        return request, tasks[request]

    def _read(self, query: str, parameters: Parameters = ()) -> list[Row]:
        self.follower.catch_up()
        return self._database.rows(_QUERIES[query], parameters)


def _bounded(number: int) -> int:
    return min(max(number, 0), _END)
