"""Finding one's way: pages of threads with their tasks, and the landmarks of one history."""

from collections import defaultdict
from typing import Any, NamedTuple

from toedac.domain import events as ev
from toedac.domain.checks import Attachment
from toedac.domain.failures import Precedent
from toedac.domain.phases import name_of, step_for
from toedac.domain.queueing import is_for_workers
from toedac.domain.record import Record
from toedac.domain.state import FINAL, TaskState
from toedac.domain.trace import AWAITING_AGENT
from toedac.projections.browsing.marks import Mark, marks_among
from toedac.projections.browsing.queries import SQL
from toedac.projections.browsing.replay import Replays
from toedac.projections.decision import DECISIONS, record_at
from toedac.projections.family import descendants, is_waiting
from toedac.projections.searching import patterns
from toedac.projections.views import Row, Views


class Artifact(NamedTuple):
    action: str
    file: Attachment


class Browser:
    def __init__(self, views: Views) -> None:
        self._views, self._log = views, views.log
        self.replays, self.lines = Replays(views.log), views.lines
        self.blob, self.sizes = views.log.blobs.get, views.log.blobs.sizes

    def event(self, task: str, version: int) -> Record[ev.Event]:
        return record_at(self._log, task, version)

    def state(self, task: str, version: int | None = None) -> TaskState:
        return self.replays.of(task).state(version or self._log.last_version(task))

    def descendants(self, root: TaskState, as_then: bool) -> list[TaskState]:
        return list(descendants(self._log, root, as_then, self.state))

    def failure_behind(self, precedent: Precedent) -> int | None:
        """The event that recorded it. None if the task is not here, as after an import."""
        for entry in self._log.entries(precedent.task, precedent.version - 1, precedent.version):
            event = entry.record.data
            chose = isinstance(event, ev.HandlingStarted) and event.handling
            return chose.failure if chose else precedent.version
        return None

    def could_go_on(self, task: str) -> bool:
        """Whether resuming the root of this task's family would have something to do."""
        root = self.lineage(task)[0]
        if root["status"] in (*FINAL, "running", "sleeping") or root["reason"] == AWAITING_AGENT:
            return False
        state = self.state(root["id"])
        return not (is_for_workers(state) or is_waiting(self._log, state))

    def threads(
        self, status: str, project: str, text: str, limit: int, offset: int, commands: bool = False
    ) -> list[dict[str, Any]]:
        """Those with a task that meets every condition that is not empty, the latest first.

        Each has the `total` that match, and `tasks`: trees of those tasks and their ancestors.
        A task is `troubled` if it, or one below it, has failed or waits for someone.
        """
        wanted = {"status": status, "project": project, "text": text, "commands": commands}
        wanted["words"] = patterns(text)
        threads = self._read("threads", wanted | {"limit": limit, "offset": offset})
        below: dict[str, list[Row]] = defaultdict(list)
        # The latest first, so a task comes after its children.
        for task in self._read("tasks", wanted | {"threads": [row["id"] for row in threads]}):
            children = below.pop(task["id"], [])[::-1]
            if task["matches"] or children:
                task["troubled"] = _is_troubled(task) or any(c["troubled"] for c in children)
                below[task["parent"] or task["thread"]].append(task | {"children": children})
        return [thread | {"tasks": below[thread["id"]]} for thread in threads]

    def projects(self) -> list[str]:
        return [row["project"] for row in self._read("projects", {})]

    def lineage(self, task: str) -> list[Row]:
        """The task and its ancestors as they stand now, the root first."""
        return self._read("lineage", {"task": task})

    def marks(self, task: str) -> list[Mark]:
        rows = self._read("marks", {"task": task, "decisions": list(DECISIONS)})
        return marks_among(rows)

    def artifacts(self, state: TaskState, limit: int) -> list[Artifact]:
        """Of the last ``limit`` checks that could have stored any, the latest file of each name."""
        makers = [a.id for a in state.graph.actions.values() if a.artifacts or a.task]
        wanted = {"task": state.id, "version": state.version, "limit": limit}
        wanted["steps"] = [step_for("action", name) for name in makers]
        found: dict[str, Artifact] = {}
        for row in reversed(self._read("makings", wanted) if makers else []):
            event = self.event(state.id, row["version"]).data
            if isinstance(event, ev.ActionChecked | ev.ChildReturned):
                found |= {
                    file.name: Artifact(name_of(row["step"]), file) for file in event.artifacts
                }
        return list(found.values())

    def open_requests(self, task: str) -> list[str]:
        """The ids of its own and its descendants', the oldest first."""
        return [row["id"] for row in self._read("open_requests", {"task": task})]

    def waiting(self) -> int:
        return int(self._read("waiting", {})[0]["count"])

    def position(self) -> int:
        """How far the whole log has come."""
        return int(self._log.database.rows(SQL["position"])[0]["position"])

    def _read(self, query: str, parameters: dict[str, Any]) -> list[Row]:
        self._views.follower.catch_up()
        return self._log.database.rows(SQL[query], parameters)


def _is_troubled(task: Row) -> bool:
    stuck = ("failed", "needs_input", "insufficient_evidence", "paused")
    return bool(task["undo_failed"] or task["status"] in stuck)
