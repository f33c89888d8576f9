"""What an owner can do with tasks: create, drive, answer and cancel them."""

import getpass
import os
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.decide import decide
from toedac.domain.errors import BadInput, Refused
from toedac.domain.requests import Answer
from toedac.domain.spec import TaskSpec
from toedac.domain.state import TaskState
from toedac.domain.text import clean, pack_path, unpack_path
from toedac.domain.thread import decide_thread
from toedac.domain.work import Actor
from toedac.engine.context import Context, checks_mark
from toedac.engine.journal import Journal, Listener
from toedac.engine.loop import Loop
from toedac.engine.ownership import Taken, owning, require_free
from toedac.engine.processes.identity import end_family
from toedac.engine.processes.spool import Spool
from toedac.engine.secrets import Unrevealable, Vault, mask_task, vault_for
from toedac.engine.watch import Interrupted, Watch
from toedac.engine.workspace import Workspace
from toedac.experience.base import Experience
from toedac.storage.ids import new_id
from toedac.storage.leases import Leases
from toedac.storage.log import Conflict, Log

ENGINE = Actor(name="toedac", role="engine")
_CANCEL_PATIENCE = 30.0


@dataclass(frozen=True)
class Engine:
    log: Log
    experience: Experience
    home: Path
    lease_seconds: float

    def create(
        self, spec: TaskSpec, workspace: Path, source: Path | None, listener: Listener | None = None
    ) -> tuple[str, Vault]:
        """Store a new task in a new thread. The vault knows the tokens that were masked in it."""
        vault = Vault(spec.secrets, os.environ)
        vault.require_all()
        self.experience.follower.catch_up()  # Refuses a log that a newer release has written to.
        intent = cmd.CreateTask(
            task=new_id(),
            thread=new_id(),
            project=vault.mask(spec.project or project_name(workspace)),
            workspace=pack_path(str(workspace)),
            spec=mask_task(spec, vault),
            source=pack_path(str(source)) if source else None,
        )
        command = cmd.Command(new_id(), datetime.now(UTC), owner(), intent)
        [created] = decide(None, command)
        with suppress(Conflict):  # The ids are new, so this is a lost acknowledgement.
            self.log.append([*decide_thread(None, command), created], {})
        if listener:
            listener(created)
        return intent.task, vault

    def drive(
        self, task: str, listener: Listener | None = None, vault: Vault | None = None
    ) -> TaskState:
        """Run one session. A task that is final, or waits for an answer, is left as it is."""
        journal = Journal(self.log, self.log.load(task), ENGINE, listener)
        state, leases = journal.state, Leases(self.log.database)
        if state.final or state.status == "needs_input":
            return state
        require_free(state, leases)
        vault, folder = vault or vault_for(state), Path(unpack_path(state.workspace))
        if not state.stopping and not state.rejection:
            vault.require_all()
            if not folder.is_dir():
                raise BadInput(f"the workspace of task {task} is gone: {folder}")
        watch = Watch(journal)
        with watch.catching_signals():
            if not state.estimated and not state.stopping:
                self._warm_up(journal, watch)
            if not journal.state.final:
                self._run_session(journal, watch, vault, folder)
        return journal.state

    def _warm_up(self, journal: Journal, watch: Watch) -> None:
        """Before the session, so that loading the model is not charged to the time budget."""
        with suppress(Interrupted), self.experience.vectors.embedder.waiting(watch.listen):
            self.experience.warm_up(journal.state.spec.target.goal)
        journal.refresh()

    def _run_session(self, journal: Journal, watch: Watch, vault: Vault, folder: Path) -> None:
        state, embedder = journal.state, self.experience.vectors.embedder
        workspace = Workspace(folder, state.spec.target.protect, self.home, vault.mask)
        with (
            owning(journal, Leases(self.log.database), self.lease_seconds) as runner,
            closing(Spool()) as spool,
            embedder.waiting(watch.look, patience=(state.budget.time - state.seconds) / 10),
        ):
            if state.session:
                end_family(checks_mark(state.session.runner))
            Loop(Context(journal, runner, vault, spool, watch, workspace, self.experience)).run()

    def answer(self, task: str, request: str, answer: Answer) -> TaskState:
        journal = Journal(self.log, self.log.load(task), owner())
        if journal.state.final:
            raise Refused(f"request {request} is closed: its task is {journal.state.status}")
        journal.issue(cmd.AnswerRequest(request, _masked(answer, journal.state, os.environ)))
        journal.commit()
        state = journal.state
        # If ending a rejected task runs nothing, it need not wait for a `resume`.
        if state.rejection and not (state.answered or state.requests or state.to_wind_up()):
            with suppress(Taken):
                return self.drive(task)
        return state

    def cancel(self, task: str, listener: Listener | None = None) -> TaskState:
        """Its live runner winds the task up; if it has none, this process does."""
        journal = Journal(self.log, self.log.load(task), owner(), listener)
        if journal.state.status != "cancelled":
            journal.issue(cmd.Cancel())
            journal.commit()
        deadline = time.monotonic() + _CANCEL_PATIENCE
        while not journal.state.final and time.monotonic() < deadline:
            try:
                require_free(journal.state, Leases(self.log.database))
                return self.drive(task, listener)
            except Taken:
                time.sleep(0.1)
                journal.refresh()
        return journal.state


def owner() -> Actor:
    try:
        return Actor(name=clean(getpass.getuser()), role="owner")
    except (KeyError, OSError):
        return Actor(name=f"uid {os.getuid()}", role="owner")


def project_name(workspace: Path) -> str:
    repository = (
        folder for folder in (workspace, *workspace.parents) if (folder / ".git").exists()
    )
    return clean(next(repository, workspace).name) or "/"


def _masked(answer: Answer, state: TaskState, environment: Mapping[str, str]) -> Answer:
    vault = Vault(state.spec.secrets, environment)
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
