"""What can be done with a stored task: resume, answer, pause and cancel it."""

import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from toedac.access import Right
from toedac.domain import commands as cmd
from toedac.domain.authority import fix_permission
from toedac.domain.errors import BadInput, Forbidden, Refused, require_one_of
from toedac.domain.events import RequestAnswered
from toedac.domain.outside import HandBack
from toedac.domain.permissions import FixPermission
from toedac.domain.queueing import DEFAULT_QUEUE
from toedac.domain.requests import Answer, Verdict
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, clean
from toedac.domain.winding_up import to_wind_up
from toedac.engine.actions.registered import require_registered
from toedac.engine.reasoning.vetting import vet
from toedac.engine.runner import TaskRunner, has_workspace
from toedac.engine.session.journal import Journal
from toedac.engine.session.ownership import Taken, require_free
from toedac.execution.secrets.vault import vault_for, vault_of
from toedac.projections.family import descendants
from toedac.projections.report import Report
from toedac.service.base import Part
from toedac.service.insiders import refuse_insider
from toedac.service.lessons import lesson, masked
from toedac.service.permissions import PermissionService, limit_on
from toedac.service.undoing import UndoService
from toedac.storage.permissions import giving, in_force
from toedac.taskfile.options import Values, changed_budget
from toedac.workers.background import run_in_background
from toedac.workers.roster import Roster

_PATIENCE = 30.0


class ControlService(Part):
    def resume_here(self, task: str, note: str | None = None, fix: str | None = None) -> Report:
        """Drive it in this process until it ends or rests, even if it was left to workers."""
        journal = self._told(task, note, fix)
        if journal.state.spec.outside and not journal.state.final:
            self._require_free(journal.state)
            journal.commit(HandBack())
        unheard = note if journal.state.final else None
        return self._with_lost_note(self._runner.drive(journal.state.id), unheard)

    def resume_in_background(
        self, task: str, note: str | None = None, fix: str | None = None
    ) -> Report:
        """Leave it to its queue's workers if it has any, and else to a process of its own."""
        state = self._told(task, note, fix).state
        if state.queue and not state.final:
            return self.leave_to_workers(state.id)
        run_in_background(self._app, state.id)
        return self._with_lost_note(self._state(state.id), note if state.final else None)

    def _with_lost_note(self, state: TaskState, note: str | None) -> Report:
        if not note:
            return self._report(state)
        warning = (
            f"the note was not kept, since task {state.id[:SHORT_ID]} is {state.status}; "
            f"for more work: toedac continue {state.thread[:SHORT_ID]} {shlex.quote(clean(note))}"
        )
        self._app.notice(f"warning: {warning}")
        return self._report(state).model_copy(update={"warning": warning})

    def leave_to_workers(self, task: str, queue: str | None = None) -> Report:
        """By default, to those that had it before."""
        journal = self._journal(task)
        state = journal.state
        require_registered(replace(self._app.runtime, host=None), state.spec, state.library)
        if state.queue is None or state.held:
            self._require_free(state)
        journal.commit(cmd.Submit((state.queue or DEFAULT_QUEUE) if queue is None else queue))
        return self._report(journal.state)

    def has_workers(self, queue: str) -> bool:
        return bool(Roster(self._app.log.database).serving(queue))

    def answer(
        self,
        request: str,
        verdict: Verdict,
        fix: str | None = None,
        budget: Values | None = None,
        text: str | None = None,
        instead: str | None = None,
        variable: str | None = None,
        always: bool = False,
    ) -> Report:
        """The task that asked, after the answer. Nothing is run.

        ``always`` lets the fix run unattended in the task's project from now on.
        """
        self.caller.acting("answer")
        require_one_of(Verdict, str(verdict), "verdict")
        if always and not self.caller.may("control"):
            raise Forbidden("only the owner may permit a fix always")
        if always and (verdict not in ("approve", "fix") or instead or variable):
            raise BadInput('always goes only with "approve", or with "fix" and a command to run')
        remedy = lesson(fix, instead, variable, self._app.notice)
        if (verdict == "fix") != bool(remedy):
            raise BadInput(
                'a command goes with the answer "fix"' if remedy else "a fix needs a command"
            )
        request, task = self._app.views.find_request(request)
        journal = self._journal(task, "answer")
        state = journal.state
        self._refuse_insider(state, "answer a request of that task, its parents or its children")
        answer = Answer(
            verdict=verdict,
            fix=remedy,
            budget=changed_budget(state.budget, budget) if budget else None,
            text=text and clean(text),
        )
        if state.final or request not in state.requests:
            raise Refused(f"request {request} is closed: {self._why_closed(state, request)}")
        if not self.caller.may("control"):
            _require_within_grant(state, request, answer)
        if answer.budget and {answer.budget.tokens, answer.budget.usd} != {None}:
            unlimited = [k for k in ("tokens", "usd") if getattr(state.budget, k) is None]
            if any(getattr(answer.budget, key) is not None for key in unlimited):
                vet(self._app.runtime, state.spec, state.library, answer.budget)
        answer = _masked(answer, state)
        permission = None
        if always:
            permissions = PermissionService(self._app, self.caller)
            permission = permissions.drafted(state, state.requests[request], answer)
        if (answer.text or answer.fix) and (missing := vault_of(state.spec, state.library).missing):
            self._app.notice(
                f"warning: {', '.join(missing)} is not set here, so it cannot be masked"
            )
        with journal.together():
            journal.issue(cmd.AnswerRequest(request, answer))
            if permission:
                permission = self._give(journal, permission)
        journal.commit()
        warning = permission and limit_on(state, state.requests[request], permission)
        if warning:
            self._app.notice(f"warning: {warning}")
        state = journal.state
        # If ending a rejected task runs nothing, it need not wait for a `resume`.
        at_once = state.rejection and not (state.answered or state.requests or to_wind_up(state))
        if at_once and not self._needs_worker(state):
            with suppress(Taken):
                state = self._runner.drive(task)
        given = {"permission": permission and permission.id, "warning": warning}
        return self._report(state).model_copy(update=given)

    def _why_closed(self, state: TaskState, request: str) -> str:
        """Whoever comes second must learn of an answer that may be the opposite of theirs."""
        for record in self._app.log.records(state.id):
            if isinstance(record.data, RequestAnswered) and record.data.request == request:
                return f'{record.actor.name} has already answered "{record.data.answer.verdict}"'
        return f"its task is {state.status}" if state.final else "it needs no answer any more"

    def _give(self, journal: Journal, new: FixPermission) -> FixPermission:
        """It is stored with the answer or not at all. One that says the same stands for it."""
        same = next(filter(new.says_the_same, in_force(self._app.log, new.project)), None)
        given = [] if same else [giving(new, self.caller.acting("control"))]
        journal.issue(cmd.GivePermission(same or new), given)
        return same or new

    def pause(self, task: str) -> Report:
        """A task that rests already, for an answer or for evidence, stays as it is.

        One that was submitted is paused with its whole family, and no answer wakes it.
        """
        journal = self._journal(task)
        if journal.state.parent and not journal.state.final:
            root = self._root(journal.state)
            if root.queue and not root.final:
                self.pause(root.id)
                journal.refresh()
                if journal.state.final:
                    return self._report(journal.state)
        journal.commit(cmd.RequestPause())
        resting = ["paused", "needs_input"]
        resting += [] if journal.state.spec.outside else ["insufficient_evidence"]
        return self._see_through(journal, lambda state: state.status in resting, pause=True)

    def cancel(self, task: str, again: bool = False) -> Report:
        """Of a task that has ended, this runs the undo commands that are owed.

        ``again`` also runs those that failed or were cut off.
        """
        journal = self._journal(task)
        state, undoing = journal.state, UndoService(self._app, self.caller, self.audience)
        if again:
            self._refuse_insider(state, "have an undo run again")
            if not state.final:
                raise Refused(f"task {state.id} has not ended, so no undo can be run again yet")
        if state.final and (undos := undoing.left(state, again)):
            undoing.run(undos, again)
            return self._report(self._state(state.id))
        if state.status != "cancelled":
            journal.commit(cmd.Cancel())
        return self._see_through(journal, lambda state: False)

    def _see_through(
        self, journal: Journal, done: Callable[[TaskState], bool], pause: bool = False
    ) -> Report:
        """The task's live runner does what was asked; if it has none, this process does."""
        deadline = time.monotonic() + _PATIENCE
        while not (journal.state.final or done(journal.state) or time.monotonic() > deadline):
            with suppress(Taken):
                self._require_free(journal.state)
                if not self._needs_worker(journal.state):
                    return self._report(self._runner.drive(journal.state.id, pause=pause))
            time.sleep(0.1)
            journal.refresh()
        return self._report(journal.state)

    def _needs_worker(self, state: TaskState) -> bool:
        """Whether a submitted task may have commands to run or end that this process cannot."""
        if not (state.effects or to_wind_up(state)) or not (queue := self._root(state).queue):
            return False
        # The same path here may be another folder, and the task's services are not here.
        if state.stopping and self.has_workers(queue):
            return True
        return not has_workspace(state) or bool(vault_of(state.spec, state.library).missing)

    def _told(self, task: str, note: str | None, fix: str | None) -> Journal:
        journal, remedy = self._journal(task), lesson(fix, None, None, self._app.notice)
        state = journal.state
        if fix is not None and remedy is None:
            raise BadInput("a fix needs a command")
        if remedy or (note and not state.final):
            self._refuse_insider(state, "give that task a fix or a note")
            self._require_free(state)
            vault = vault_for(state)
            vault.require_all()
            if remedy:
                journal.issue(cmd.TeachFix(masked(remedy, state)))
            journal.commit(cmd.Note(vault.mask(clean(note))) if note else None)
        return journal

    def _journal(self, task: str, right: Right = "control") -> Journal:
        actor, log = self.caller.acting(right), self._app.log
        listener = self.audience and partial(self.audience, ())
        return Journal(log, log.load(log.find_task(task)), actor, listener)

    def _refuse_insider(self, state: TaskState, deed: str) -> None:
        log, root = self._app.log, self._root(state)
        refuse_insider(log, [root.id, *(each.id for each in descendants(log, root))], deed)

    def _require_free(self, state: TaskState) -> None:
        require_free(state, self._app.log.leases)

    @property
    def _runner(self) -> TaskRunner:
        return TaskRunner(self._app.runtime, self.audience)


def _require_within_grant(state: TaskState, request: str, answer: Answer) -> None:
    """A delegate says yes or no to what is asked. New commands and budgets are the owner's."""
    asked = state.requests.get(request)
    if answer.budget or (asked and asked.limit and answer.verdict != "reject"):
        raise Forbidden("only the owner may change a budget")
    if answer.fix and fix_permission(state, answer.fix.command) != "allow":
        raise Forbidden("only the owner may name a fix that the task's grant does not allow")


def _masked(answer: Answer, state: TaskState) -> Answer:
    text = answer.text and vault_of(state.spec, state.library).mask(answer.text)
    return answer.model_copy(update={"text": text, "fix": answer.fix and masked(answer.fix, state)})
