"""The task of a command that `exec` has started. All that only a failure needs is imported late."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from toedac.domain import commands as cmd
from toedac.domain.attached import COMMAND, Presence
from toedac.domain.budget import Budget
from toedac.domain.checks import Criterion, numbered_checks
from toedac.domain.errors import Refused, ToedacError
from toedac.domain.failures import Candidate
from toedac.domain.plan import Action
from toedac.domain.spec import Target, TaskSpec
from toedac.domain.text import clean, pack_path
from toedac.domain.work import ENGINE, Process
from toedac.engine.attached import records
from toedac.engine.session.creation import create_task
from toedac.engine.session.journal import Journal
from toedac.engine.session.ownership import owning
from toedac.execution.attached.arguments import masked_line
from toedac.execution.attached.command import AttachedCommand, Exit
from toedac.execution.secrets.vault import Vault, mask_task, taskless_vault
from toedac.execution.waiting import Background, Interrupted
from toedac.projections.report import Report
from toedac.projects import project_name
from toedac.service.base import Part
from toedac.storage.ids import new_id

if TYPE_CHECKING:
    from toedac.rows import Permission

_NO_LIMIT = 10 * 365 * 86400.0
_REFRESH_SECONDS = 1.0
_BEHIND = 200


class Attendant(Protocol):
    """The person at the terminal."""

    def ask(self, fix: Candidate, may_permit: bool) -> Literal["once", "always"] | None: ...

    def confirm(self, given: "Permission") -> None: ...


@dataclass(frozen=True)
class Recording:
    journal: Journal
    runner: Process
    vault: Vault
    command: AttachedCommand

    def attend(self, finished: Callable[[float], bool]) -> None:
        """Until the command has finished, let `cancel` reach it."""
        while not finished(_REFRESH_SECONDS):
            with suppress(ToedacError):  # The database may be back by the end.
                self.journal.refresh()
            if self.journal.state.stopping:
                return self.command.terminate()


class CommandService(Part):
    @contextmanager
    def recording(
        self,
        command: AttachedCommand,
        allow: Sequence[str],
        checks: Sequence[str],
        presence: Presence,
        label: str | None = None,
    ) -> Iterator[Recording]:
        """Stores the task as far as the command's start, and keeps its session meanwhile."""
        spec = self._spec(command.words, allow, checks)
        app, folder, vault = self._app, Path.cwd(), taskless_vault()
        creation = cmd.CreateTask(
            task=new_id(),
            thread=new_id(),
            project=vault.mask(project_name(folder)),
            workspace=pack_path(str(folder)),
            spec=mask_task(spec, vault),
            attached=presence,
            label=label and vault.mask(label),
        )
        create_task(app.log, self.caller.acting("control"), creation)
        listener = self.audience and partial(self.audience, ())
        journal = Journal(app.log, app.log.load(creation.task), ENGINE, listener)
        with owning(journal, app.log.leases, app.environment.lease_seconds) as runner:
            records.begin(journal, vault)
            yield Recording(journal, runner, vault, command)

    def conclude(self, recording: Recording, person: Attendant | None) -> None:
        """Once the command has ended: all that follows, until the task has ended too."""
        journal, command, vault = recording.journal, recording.command, recording.vault
        try:
            if command.last.stopped or journal.state.stopping:
                raise Interrupted
            if command.last.code or len(journal.state.spec.target.criteria) > 1:
                self._heal(recording, person)
            else:
                records.complete(journal, records.pass_attempt(journal, command.last, vault))
                journal.commit()
        except Interrupted:
            journal.commit()
            owner = self.caller.acting("control")
            Journal(self._app.log, self._app.log.load(journal.state.id), owner).commit(cmd.Cancel())
            journal.refresh()
        except Refused:
            if not journal.state.stopping:  # Else it was cancelled just now.
                raise
        if not journal.state.final:
            records.wind_up(journal, command.last, vault)
        self._learn(journal)

    def report(self, recording: Recording) -> Report:
        return self._report(recording.journal.state)

    def _spec(self, words: Sequence[str], allow: Sequence[str], checks: Sequence[str]) -> TaskSpec:
        """Of the settings, it takes no reasoner and no notices: its caller hears how it ends."""
        text, defaults = clean(masked_line(words)), self._app.settings
        allowed = (*defaults.grant.allow, *map(clean, allow))
        criteria = (Criterion(id=COMMAND, run=text), *numbered_checks(checks))
        return TaskSpec(
            target=Target(goal=text, criteria=criteria),
            plan=(Action(id=COMMAND, run=text),),
            budget=Budget(attempts=defaults.budget.attempts, time=_NO_LIMIT),
            grant=defaults.grant.model_copy(update={"allow": allowed}),
            checkpoints=defaults.checkpoints,
        )

    def _heal(self, recording: Recording, person: Attendant | None) -> None:
        from toedac.engine.attached.healing import Healing
        from toedac.engine.runner import TaskRunner
        from toedac.engine.session.watch import Watch
        from toedac.service.insiders import any_starter

        command, watch = recording.command, Watch(recording.journal)

        def wait() -> Exit:
            over = threading.Event()
            attending = Background(partial(recording.attend, over.wait))
            ended = command.wait()
            over.set()
            attending.thread.join()
            return ended

        def offer(candidate: Candidate) -> Callable[[str], object] | None:
            if person is None:
                return None
            may_permit = not any_starter(self._app.views)
            with command.signals.telling(_interrupt):
                word = person.ask(candidate, may_permit)
            return word and partial(self._approve, person, word == "always")

        # What its checkpoints leave out is no news: they serve no `diff` or `revert`.
        runner = TaskRunner(replace(self._app.runtime, notice=lambda _: None), self.audience)
        session = runner.session(recording.journal, watch, recording.vault, begun=recording.runner)
        with command.signals.telling(watch.interrupt), session as context:
            Healing(context, command, wait, offer).run()

    def _approve(self, person: Attendant, always: bool, request: str) -> None:
        from toedac.service.permissions import PermissionService
        from toedac.service.tasks import TaskService

        answered = TaskService(self._app, self.caller).answer(request, "approve", always=always)
        if given := PermissionService(self._app, self.caller).given_by(answered):
            person.confirm(given)

    def _learn(self, journal: Journal) -> None:
        """A run that fails brings the views up to date, so that one that passes need not."""
        views, state = self._app.views, journal.state
        if state.status != "completed":
            return views.follower.catch_up()
        if any(run["status"] != "completed" for run in views.other_runs(state, _BEHIND)[:1]):
            from toedac.engine.attached.lessons import lessons

            for lesson in lessons(views, state):
                journal.commit(cmd.LearnFix(lesson))


def _interrupt() -> None:
    raise Interrupted
