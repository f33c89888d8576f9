"""Going on with a task straight after an answer."""

import time
from contextlib import suppress

from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.state import TaskState
from toedac.engine.runner import has_workspace
from toedac.engine.session.ownership import Taken
from toedac.engine.session.watch import Watch
from toedac.execution.secrets.vault import vault_of
from toedac.projections.family import is_waiting
from toedac.projections.report import Report
from toedac.service.control import ControlService

_POLL = 0.1


class AnswerService(ControlService):
    def go_on(self, answered: Report, background: bool = False) -> Report:
        """The root of the task that was answered, once it rests again or runs in the background."""
        root = self._root(self._state(answered.id)).id
        try:
            report = self._in_background(root) if background else self.resume_or_follow(root)
        except BadInput as error:  # Over HTTP, a refusal means that nothing was stored.
            kind = Unavailable if background else BadInput
            raise kind(f"the answer is stored, but {error}") from error
        return report.model_copy(
            update={"permission": answered.permission, "warning": answered.warning}
        )

    def obstacle(self, task: str) -> str | None:
        """What this process lacks to run that root, or to undo it. Workers bring their own."""
        state = self._state(task)
        if state.final or state.queue:
            return None
        if not has_workspace(state):
            return f"its folder {state.workspace} is not on this machine"
        if missing := vault_of(state.spec, state.library).missing:
            return f"its secret {', '.join(missing)} is not set here"
        return None

    def resume_or_follow(self, task: str) -> Report:
        """Drive it here, unless a live runner has it or a worker is about to: then wait."""
        journal, followed = self._journal(task), False
        watch = Watch(journal)
        if host := self._app.runtime.host:
            host.attend(watch)
        while not (journal.state.final or (followed and watch.signalled)):
            state = journal.state
            with suppress(Taken):
                self._require_free(state)
                due = self._is_due(state)
                if followed and not due:
                    break
                if not (due and state.queue and not state.held and self.has_workers(state.queue)):
                    return self.resume_here(task)
            followed = True
            time.sleep(_POLL)
            journal.refresh()
        return self._report(journal.state)

    def _is_due(self, state: TaskState) -> bool:
        if state.status == "needs_input":
            return not is_waiting(self._app.log, state)
        return state.status in ("pending", "running", "sleeping")

    def _in_background(self, task: str) -> Report:
        with suppress(Taken):  # Its runner will see the answer.
            return self.resume_in_background(task)
        return self._report(self._state(task))
