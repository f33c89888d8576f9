"""Running the undo commands that a task's end has left."""

from datetime import datetime
from functools import partial

from toedac.domain.errors import Refused
from toedac.domain.phases import step_for
from toedac.domain.state import TaskState
from toedac.engine.recovery.undo import undo_late
from toedac.engine.runner import TaskRunner, has_workspace
from toedac.engine.session.journal import Journal
from toedac.execution.processes.identity import is_alive
from toedac.projections.family import descendants
from toedac.projections.report.standing import FailedUndo, failed_undos
from toedac.service.base import Part


class UndoService(Part):
    def left(self, root: TaskState, again: bool) -> list[FailedUndo]:
        """Those that are owed, or with ``again`` all that did not pass; in their first order."""
        ended = {task.id: task for task in (root, *descendants(self._app.log, root)) if task.final}
        undos = list(failed_undos(ended.values()))
        for undo in undos:  # The next would overtake it.
            running = ended[undo.task].effects.get(step_for("action", undo.action))
            if running and is_alive(running):
                raise Refused(f"the undo of {undo.action} still runs, as process {running.pid}")
        return sorted((undo for undo in undos if again or undo.left == "owed"), key=self._when)

    def run(self, undos: list[FailedUndo], again: bool) -> None:
        log, runner = self._app.log, TaskRunner(self._app.runtime)
        listener = self.audience and partial(self.audience, ())
        for undo in undos:
            log.require_own(undo.task)
            journal = Journal(log, log.load(undo.task), self.caller.acting("control"), listener)
            state = journal.state
            if not has_workspace(state):
                self._app.notice(f"the undo of {undo.action} needs the folder {state.workspace}")
                continue
            errand = partial(undo_late, action=undo.action, after=undo.version, again=again)
            if not runner.revisit(journal, errand):
                return

    def _when(self, undo: FailedUndo) -> tuple[datetime, int]:
        entries = self._app.log.entries(undo.task, after=undo.version - 1, until=undo.version)
        return next(iter(entries)).record.at, undo.version
