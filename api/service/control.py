"""What an owner can do with tasks: create, drive, answer, amend, pause and cancel them."""

import getpass
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial, reduce
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.decide import decide
from toedac.domain.errors import BadInput, Refused
from toedac.domain.evolve import evolve
from toedac.domain.outside import HandBack
from toedac.domain.queueing import DEFAULT_QUEUE
from toedac.domain.requests import Answer
from toedac.domain.state import TaskState
from toedac.domain.text import clean, pack_path
from toedac.domain.thread import decide_thread, evolve_thread
from toedac.domain.work import Actor
from toedac.engine.actions.registered import require_registered
from toedac.engine.reasoning.vetting import vet
from toedac.engine.runner import Audience, TaskRunner, has_workspace
from toedac.engine.session.context import Runtime
from toedac.engine.session.journal import Journal
from toedac.engine.session.ownership import Taken, require_free
from toedac.execution.secrets import Unrevealable, Vault, mask_task, vault_for, vault_of
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id
from toedac.storage.leases import Leases
from toedac.storage.log import Conflict
from toedac.taskfile.load import Loaded
from toedac.workers.roster import Roster

_PATIENCE = 30.0


@dataclass(frozen=True)
class Engine:
    runtime: Runtime
    notice: Callable[[str], None]
    audience: Audience | None = None
    actor: Actor | None = None
    """Who gives the commands; by default this machine's user, as the owner."""

    def start(self, loaded: Loaded, thread: str | None = None) -> TaskState:
        """Store a new task, in a new thread unless one is given, and run its first session."""
        return self._sessions.drive(*self.create(loaded, thread))

    def create(
        self, loaded: Loaded, thread: str | None = None, queue: str | None = None
    ) -> tuple[str, Vault]:
        """Store a new task and run nothing. Only the vault knows the tokens masked in it."""
        runtime = self.runtime if queue is None else replace(self.runtime, host=None)
        require_registered(runtime, loaded.spec, loaded.library)
        loaded, vault = self._fit_to_store(loaded, for_workers=queue is not None)
        self.runtime.experience.follower.catch_up()  # Refuses a log of a newer release.
        intent = cmd.CreateTask(
            task=new_id(),
            thread=thread or new_id(),
            project=loaded.spec.project or vault.mask(project_name(loaded.workspace)),
            workspace=pack_path(str(loaded.workspace)),
            spec=loaded.spec,
            source=loaded.source,
            library=loaded.library,
            overrides=loaded.overrides,
        )
        self._create(intent, queue)
        return intent.task, vault

    def submit(self, task: str, queue: str | None = None) -> TaskState:
        """Leave a stored task to workers; by default, to those that had it before."""
        journal = self._journal(task)
        require_registered(
            replace(self.runtime, host=None), journal.state.spec, journal.state.library
        )
        if journal.state.queue is None or journal.state.held:
            require_free(journal.state, self._leases)
        journal.issue(cmd.Submit(queue or journal.state.queue or DEFAULT_QUEUE))
        journal.commit()
        return journal.state

    def resume(self, task: str, note: str | None = None) -> TaskState:
        if note:
            self.note(task, note)
        if (journal := self._journal(task)).state.spec.outside and not journal.state.final:
            require_free(journal.state, self._leases)
            journal.issue(HandBack())
            journal.commit()
        return self._sessions.drive(task)

    def note(self, task: str, note: str) -> None:
        journal = self._journal(task)
        if not journal.state.final:
            require_free(journal.state, self._leases)
            vault = vault_for(journal.state)
            vault.require_all()
            journal.issue(cmd.Note(vault.mask(clean(note))))
            journal.commit()

    def answer(self, task: str, request: str, answer: Answer) -> TaskState:
        journal = self._journal(task)
        state = journal.state
        if state.final:
            raise Refused(f"request {request} is closed: its task is {state.status}")
        if answer.budget and {answer.budget.tokens, answer.budget.usd} != {None}:
            unlimited = [k for k in ("tokens", "usd") if getattr(state.budget, k) is None]
            if any(getattr(answer.budget, key) is not None for key in unlimited):
                vet(self.runtime, state.spec, state.library, answer.budget)
        if (answer.text or answer.fix) and (missing := vault_of(state.spec, state.library).missing):
            self.notice(f"warning: {', '.join(missing)} is not set here, so it cannot be masked")
        journal.issue(cmd.AnswerRequest(request, _masked(answer, state)))
        journal.commit()
        state = journal.state
        # If ending a rejected task runs nothing, it need not wait for a `resume`.
        at_once = state.rejection and not (state.answered or state.requests or state.to_wind_up())
        if at_once and not self._needs_worker(state):
            with suppress(Taken):
                return self._sessions.drive(task)
        return state

    def amend(self, task: str, loaded: Loaded) -> TaskState:
        state = self._journal(task).state
        loaded, _ = self._fit_to_store(loaded, for_workers=state.queue is not None)
        if state.spec.outside and not (loaded.spec.agent or loaded.spec.plan):
            loaded = loaded._replace(
                spec=loaded.spec.model_copy(update={"agent": state.spec.agent})
            )
        if state.session:  # If its runner is dead, what it left in flight is settled first.
            require_free(state, self._leases)
            self._sessions.drive(task, pause=True)
        journal = self._journal(task)
        old, new = journal.state.spec.target, loaded.spec.target
        journal.issue(cmd.Amend(loaded.spec, loaded.library, loaded.source))
        journal.commit()
        kept = {criterion.id for criterion in new.criteria}
        dropped = [f"criterion {c.id}" for c in old.criteria if c.id not in kept]
        dropped += [f"protect {pattern}" for pattern in old.protect if pattern not in new.protect]
        if dropped:
            self.notice(f"warning: the amended target no longer has: {', '.join(dropped)}")
        return journal.state

    def pause(self, task: str) -> TaskState:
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
                    return journal.state
        journal.issue(cmd.RequestPause())
        journal.commit()
        resting = ["paused", "needs_input"]
        resting += [] if journal.state.spec.outside else ["insufficient_evidence"]
        return self._see_through(journal, lambda state: state.status in resting, pause=True)

    def cancel(self, task: str) -> TaskState:
        journal = self._journal(task)
        if journal.state.status != "cancelled":
            journal.issue(cmd.Cancel())
            journal.commit()
        return self._see_through(journal, lambda state: False)

    def _see_through(
        self, journal: Journal, done: Callable[[TaskState], bool], pause: bool = False
    ) -> TaskState:
        """The task's live runner does what was asked; if it has none, this process does."""
        deadline = time.monotonic() + _PATIENCE
        while not (journal.state.final or done(journal.state) or time.monotonic() > deadline):
            with suppress(Taken):
                require_free(journal.state, self._leases)
                if not self._needs_worker(journal.state):
                    return self._sessions.drive(journal.state.id, pause=pause)
            time.sleep(0.1)
            journal.refresh()
        return journal.state

    def _needs_worker(self, state: TaskState) -> bool:
        """Whether a submitted task may have commands to run or end that this process cannot."""
        if not (state.effects or state.to_wind_up()) or not (queue := self._root(state).queue):
            return False
        # The same path here may be another folder, and the task's services are not here.
        if state.stopping and Roster(self.runtime.log.database).serving(queue):
            return True
        return not has_workspace(state) or bool(vault_of(state.spec, state.library).missing)

    def _root(self, state: TaskState) -> TaskState:
        return self._root(self.runtime.log.load(state.parent).state) if state.parent else state

    def _fit_to_store(self, loaded: Loaded, for_workers: bool) -> tuple[Loaded, Vault]:
        """The vault knows the tokens that were masked in the task."""
        vault = vault_of(loaded.spec, loaded.library)
        if not for_workers:
            vault.require_all()
        elif vault.missing:
            self.notice(f"warning: {', '.join(vault.missing)} is not set here; workers need it")
        for warning in vet(self.runtime, loaded.spec, loaded.library, loaded.spec.budget):
            self.notice(f"warning: {vault.mask(warning)}")
        library = {
            name: written.model_copy(update={"spec": mask_task(written.spec, vault)})
            for name, written in loaded.library.items()
        }
        return loaded._replace(spec=mask_task(loaded.spec, vault), library=library), vault

    def _create(self, intent: cmd.CreateTask, queue: str | None) -> None:
        log = self.runtime.log
        command = cmd.Command(new_id(), datetime.now(UTC), self.actor or owner(), intent)
        records = decide(None, command)
        if queue is not None:
            records += decide(evolve(None, records[0]), replace(command, intent=cmd.Submit(queue)))
        # After a conflict the task exists if only the acknowledgement was lost.
        while not any(log.entries(intent.task)):
            entries = list(log.entries(intent.thread))
            thread = reduce(evolve_thread, (entry.record for entry in entries), None)
            heads = {intent.thread: digest(entries[-1].stored)} if entries else {}
            with suppress(Conflict):
                log.append([*decide_thread(thread, command), *records], heads)
                break
        if self.audience:
            self.audience((), records[0])

    def _journal(self, task: str) -> Journal:
        log, audience = self.runtime.log, self.audience
        actor = self.actor or owner()
        return Journal(log, log.load(task), actor, audience and partial(audience, ()))

    @property
    def _sessions(self) -> TaskRunner:
        return TaskRunner(self.runtime, self.audience)

    @property
    def _leases(self) -> Leases:
        return Leases(self.runtime.log.database)


def owner() -> Actor:
    try:
        return Actor(name=clean(getpass.getuser()), role="owner")
    except (KeyError, OSError):
        return Actor(name=f"uid {os.getuid()}", role="owner")


def project_name(workspace: Path) -> str:
    folders = (workspace, *workspace.parents)
    return clean(next((f for f in folders if (f / ".git").exists()), workspace).name) or "/"


def _masked(answer: Answer, state: TaskState) -> Answer:
    vault = vault_of(state.spec, state.library)
    changes: dict[str, object] = {"text": answer.text and vault.mask(clean(answer.text))}
    if answer.fix:
        command = vault.mask(clean(answer.fix.command))
        try:
            vault_for(state).reveal(command)
        except Unrevealable:
            raise BadInput(
                "the fix holds what looks like a token or password, which cannot be stored; "
                "put it in an environment variable and write '$NAME'"
            ) from None
        changes["fix"] = answer.fix.model_copy(update={"command": command})
    return answer.model_copy(update=changes)
