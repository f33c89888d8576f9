"""Running one session of a task: of a root, or of a child inside its parent's."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from toedac.domain.errors import BadInput, ToedacError
from toedac.domain.events import Event
from toedac.domain.record import Record
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.domain.winding_up import SECRET_MISSING
from toedac.domain.work import ENGINE, Process
from toedac.engine.actions.registered import require_registered
from toedac.engine.loop import Loop
from toedac.engine.outside.loop import OutsideLoop, Stage
from toedac.engine.reasoning.vetting import vet
from toedac.engine.session.context import Context, Runtime
from toedac.engine.session.files import note_files_found
from toedac.engine.session.journal import Journal
from toedac.engine.session.machine import Machine, checks_mark
from toedac.engine.session.notify import tell_of_stop
from toedac.engine.session.ownership import Taken, owning, require_free
from toedac.engine.session.watch import Watch
from toedac.execution.processes.identity import describe, end_family
from toedac.execution.processes.spool import Spool
from toedac.execution.sandbox import Sandbox
from toedac.execution.secrets.vault import Vault, vault_for
from toedac.execution.waiting import Interrupted
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import Checkpointer
from toedac.execution.workspace.filecache import LastingFileCache
from toedac.projections.family import is_waiting
from toedac.storage.files.disks import DiskFull
from toedac.storage.ids import new_id

Audience = Callable[[tuple[str, ...], Record[Event]], None]
"""Hears each event as it is stored, with the actions that lead down to its task."""


@dataclass(frozen=True)
class TaskRunner:
    runtime: Runtime
    audience: Audience | None = None
    until: Stage | None = None
    """How far an outside agent's task is to go."""
    worker: Callable[[Watch], None] | None = None
    """On a worker: is given the root's watch, with which it can have the task handed back."""

    def drive(self, task: str, vault: Vault | None = None, pause: bool = False) -> TaskState:
        """A task that is final, or can only wait for an answer, is left as it is."""
        journal = self._journal(task, ())
        state, log = journal.state, self.runtime.log
        if state.final or is_waiting(log, state):
            return state
        require_free(state, log.leases)
        vault, watch = vault or vault_for(state), Watch(journal)
        watch.signalled = pause
        if host := self.runtime.host:
            host.attend(watch)
        if self.worker:
            self.worker(watch)
        if state.reason == SECRET_MISSING and not pause:  # A session could only pause again.
            vault.require_all()
        if not (state.stopping or state.rejection or pause):
            require_at_hand(state, vault)
            self._require_unamended(state)
            require_registered(self.runtime, state.spec, state.library)
            vet(self.runtime, state.spec, state.library, state.budget)
        with watch.catching_signals():
            if state.stage != "work" and not (state.stopping or pause or state.spec.outside):
                self._warm_up(journal, watch)
            if not journal.state.final:
                self._run(journal, watch, vault, None, ())
        return journal.state

    def visit(self, task: str, errand: Callable[[Context], None]) -> TaskState:
        """A session in which none of the task's work is done, so it needs nothing to be at hand."""
        journal = self._journal(task, ())
        watch = Watch(journal)
        watch.signalled = True
        self._run(journal, watch, vault_for(journal.state), None, (), errand)
        return journal.state

    def revisit(self, journal: Journal, errand: Callable[[Context], None]) -> bool:
        """An errand in the workspace of a task that has ended. False if it was interrupted."""
        state, watch = journal.state, Watch(journal)
        vault, journal.epoch = vault_for(state), state.epoch
        vault.require_all()
        if host := self.runtime.host:
            host.attend(watch)
        me = describe(os.getpid(), new_id())
        with watch.catching_signals(), self.session(journal, watch, vault, begun=me) as context:
            if not watch.signalled:
                errand(context)
        return not watch.signalled

    def _require_unamended(self, state: TaskState) -> None:
        while state.parent:
            state = self.runtime.log.load(state.parent).state
            if state.rewritten:
                raise BadInput(f"its root has been amended since; resume that: {state.id}")

    def _drive_child(
        self, path: tuple[str, ...], parent: Context, action: str, child: str, deadline: float
    ) -> TaskState:
        path = (*path, action)
        while True:
            journal = self._journal(child, path)
            if journal.state.final or is_waiting(self.runtime.log, journal.state):
                return journal.state
            try:
                watch = Watch(journal, parent.watch, deadline)
                self._run(journal, watch, parent.machine.vault, parent, path)
            except Taken:  # Someone has resumed the child by itself.
                parent.watch.sleep(0.5)
            else:
                return journal.state

    def _journal(self, task: str, path: tuple[str, ...]) -> Journal:
        log, audience = self.runtime.log, self.audience
        return Journal(log, log.load(task), ENGINE, audience and partial(audience, path))

    def _warm_up(self, journal: Journal, watch: Watch) -> None:
        """Before the session, so that loading the model is not charged to the time budget."""
        state, experience = journal.state, self.runtime.experience
        with suppress(Interrupted), experience.vectors.embedder.waiting(watch.listen):
            experience.warm_up(state.spec.target.goal, state.id)
        journal.refresh()

    def _run(
        self,
        journal: Journal,
        watch: Watch,
        vault: Vault,
        parent: Context | None,
        path: tuple[str, ...],
        errand: Callable[[Context], None] | None = None,
    ) -> None:
        with self.session(journal, watch, vault, parent, path) as context:
            try:
                note_files_found(context)
                if errand:
                    errand(context)
                elif context.state.spec.outside:
                    OutsideLoop(context, self.until).run()
                else:
                    context.machine.spool.prepare()
                    Loop(context).run()
                tell_of_stop(context)
            except DiskFull:  # It may not be the database's, which can then take what is done.
                with suppress(ToedacError):
                    journal.commit()
                raise

    @contextmanager
    def session(
        self,
        journal: Journal,
        watch: Watch,
        vault: Vault,
        parent: Context | None = None,
        path: tuple[str, ...] = (),
        begun: Process | None = None,
    ) -> Iterator[Context]:
        """A new one, unless this process has ``begun`` one as that runner."""
        state, runtime = journal.state, self.runtime
        vault.note(state.variables)
        workspace = Workspace.of(state, runtime.home, vault)
        workspace.heed = watch.heed_in_walks
        with ExitStack() as stack:
            sandbox = None if watch.signalled else self._sandbox(state, workspace, parent, stack)
            reach = repr((sandbox and state.spec.grant.writable, bool(state.spec.outside)))
            workspace.cache = LastingFileCache(runtime.home, workspace.folder, vault, reach)
            by_worker = self.worker is not None and parent is None
            lease = owning(journal, runtime.log.leases, runtime.lease_seconds, by_worker)
            runner = begun or stack.enter_context(lease)
            if state.session and not begun:
                end_family(checks_mark(state.session.runner))
            if parent:
                theirs = parent.machine
                shared = theirs.spool, theirs.environment, theirs.checkpointer
            else:
                withheld = state.heritage.withheld if state.heritage else None
                checkpointer = Checkpointer(runtime.log.blobs, runtime.notice, withheld)
                shared = stack.enter_context(closing(Spool())), dict(os.environ), checkpointer
            machine = Machine(
                journal, watch, runner, runtime.home, workspace, sandbox, vault, *shared
            )
            drive_child = partial(self._drive_child, path)
            yield Context(runtime, journal, watch, machine, drive_child, parent)

    def _sandbox(
        self, state: TaskState, workspace: Workspace, parent: Context | None, stack: ExitStack
    ) -> Sandbox | None:
        spec = state.spec
        if state.stopping and not has_workspace(state):
            return None  # Its undo commands stay owed.
        # Shared where it may be, so that a parent can reach a service that its child started.
        inside = parent and workspace.folder.is_relative_to(parent.machine.workspace.folder)
        if parent and parent.machine.sandbox and inside:
            theirs = parent.state.spec
            same = (theirs.grant.network, theirs.grant.writable, theirs.secrets)
            if (spec.grant.network, spec.grant.writable, spec.secrets) == same:
                return parent.machine.sandbox
        return open_sandbox(self.runtime, state, workspace.folder, stack)


def has_workspace(state: TaskState) -> bool:
    return os.path.isdir(unpack_path(state.workspace))  # noqa: PTH112  Path.is_dir can raise.


def require_at_hand(state: TaskState, vault: Vault) -> None:
    vault.require_all()
    if not has_workspace(state):
        raise BadInput(f"the workspace of task {state.id} is gone: {state.workspace}")


def open_sandbox(
    runtime: Runtime, state: TaskState, folder: Path, stack: ExitStack
) -> Sandbox | None:
    spec = state.spec
    if not spec.grant.sandbox:
        return None
    keys = [spec.reasoner.key] if spec.reasoner and spec.reasoner.key else []
    hidden, shown = (runtime.home, *runtime.hidden), _of_its_worktree(runtime, state)
    made = Sandbox(folder, spec.grant, hidden, spec.secrets, keys, shown)
    return stack.enter_context(closing(made))


def _of_its_worktree(runtime: Runtime, state: TaskState) -> list[Path]:
    """The whole worktree, which lies in the hidden home, and the repository behind it."""
    if state.parent:
        return _of_its_worktree(runtime, runtime.log.load(state.parent).state)
    if (worktree := state.worktree) is None:
        return []
    places = Path(unpack_path(worktree.folder)), Path(unpack_path(worktree.git_dir)).parents[1]
    return [place for place in places if place.is_dir()]
