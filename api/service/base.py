"""What the parts of the service share. Ids may be unique prefixes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from toedac.access import Caller, local_owner
from toedac.app import App
from toedac.domain.events import Event
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.work import Process
from toedac.projections.changes import changes_so_far
from toedac.projections.family import descendants
from toedac.projections.report import Report, report

Point = int | str | datetime
"""An event's version, or a time."""


@dataclass(frozen=True)
class Part:
    _app: App
    caller: Caller = field(default_factory=local_owner)
    audience: "Callable[[tuple[str, ...], Record[Event]], None] | None" = None
    """Hears each event that a call stores, with the actions that lead down to its task."""

    def _state(self, task: str) -> TaskState:
        return self._app.log.load(self._app.log.find_task(task)).state

    def _root(self, state: TaskState) -> TaskState:
        return self._root(self._state(state.parent)) if state.parent else state

    def _report(self, state: TaskState, as_then: bool = False) -> Report:
        below = list(descendants(self._app.log, state, as_then))
        changes = changes_so_far(self._app.log, state, below)
        runner = None if as_then or not state.session else state.session.runner
        dead = self._has_died(state.id, state.version, runner)
        return report(state, below).model_copy(update={"changes": changes, "runner_dead": dead})

    def _has_died(self, task: str, version: int, runner: Process | None) -> bool:
        if runner is None:
            return False
        from toedac.execution.processes.runners import has_died

        return has_died(self._app.log, task, version, runner)
