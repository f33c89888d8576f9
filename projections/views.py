"""Reading the projections. Each read first catches up with the log."""

from collections.abc import Iterator, Sequence
from typing import Any

from toedac.domain.events import EVENTS
from toedac.projections.inbox import project_inbox
from toedac.projections.queries import SQL
from toedac.projections.tasks import project_tasks
from toedac.projections.timeline import project_timeline
from toedac.storage.database import Cursor, Parameters
from toedac.storage.follower import Follower, Logged
from toedac.storage.ids import one_match, searchable
from toedac.storage.log import Log

Row = dict[str, Any]


class _TaskTables:
    """The three share one position, so they always agree with each other."""

    name = "views"
    events = frozenset(
        event for name, event in EVENTS.items() if not name.startswith(("thread.", "experience."))
    )

    def apply(self, cursor: Cursor, batch: Sequence[Logged]) -> None:
        project_tasks(cursor, batch)
        project_timeline(cursor, batch)
        project_inbox(cursor, batch)

    def clear(self, cursor: Cursor) -> None:
        cursor.execute(SQL["clear"], prepare=False)


class Views:
    def __init__(self, log: Log) -> None:
        self._database = log.database
        self.follower = Follower(log, _TaskTables())

    def tasks(
        self, status: str | None = None, project: str | None = None, limit: int | None = None
    ) -> list[Row]:
        return self._read("tasks", {"status": status, "project": project, "limit": limit})

    def threads(self, thread: str | None = None) -> list[Row]:
        return self._read("threads", {"thread": thread})

    def root_of(self, task: str) -> str:
        return str(self._read("root", [task])[0]["id"])

    def latest_unfinished(self, workspace: str) -> str | None:
        return next((row["id"] for row in self._read("latest_unfinished", [workspace])), None)

    def timeline(self, task: str) -> Iterator[Row]:
        rows = self._read("lines", [task, 0])
        while rows:
            yield from rows
            rows = self._database.rows(SQL["lines"], [task, rows[-1]["version"]])

    def inbox(self) -> list[Row]:
        return self._read("inbox")

    def find_request(self, prefix: str) -> tuple[str, str]:
        """A request's id and its task. Closed ones count, so that a prefix never changes hands."""
        rows = self._read("requests_by_prefix", {"prefix": searchable(prefix)})
        tasks = {row["id"]: row["task"] for row in rows}
        request = one_match("request", prefix, list(tasks), "`toedac inbox` shows the open ones")
        return request, tasks[request]

    def _read(self, query: str, parameters: Parameters = ()) -> list[Row]:
        self.follower.catch_up()
        return self._database.rows(SQL[query], parameters)
