"""A session's place on this machine: where its commands run, and its workspace's checkpoints."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toedac.domain.checkpoint import Checkpoint, CheckpointLimits, Manifest
from toedac.domain.commands import Intent
from toedac.domain.phases import kind_of, name_of
from toedac.domain.state import TaskState
from toedac.domain.work import AttemptKey, Process
from toedac.engine.session.journal import Journal
from toedac.execution.checks.criteria import shell_for
from toedac.execution.processes.ancestry import task_mark
from toedac.execution.processes.spool import Spool
from toedac.execution.rebuilding.packages import distributions
from toedac.execution.sandbox import Sandbox
from toedac.execution.secrets.vault import Unrevealable, Vault
from toedac.execution.shell import Shell, Unset
from toedac.execution.waiting import Interrupted, Waiter
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import Checkpointer
from toedac.storage.files.checkouts import root_of
from toedac.storage.holdings import read_checkpoint


@dataclass
class Machine:
    journal: Journal
    watch: Waiter
    runner: Process
    home: Path
    workspace: Workspace
    sandbox: Sandbox | None
    # A child has its parent's of the rest.
    vault: Vault
    spool: Spool
    environment: Mapping[str, str]
    checkpointer: Checkpointer
    _at_hand: deque[tuple[str, Checkpoint]] = field(default_factory=lambda: deque(maxlen=4))

    @property
    def has_workspace(self) -> bool:
        return os.path.isdir(self.workspace.folder)  # noqa: PTH112  Path.is_dir can raise.

    def shell(self, key: AttemptKey | None = None, mark: str = "") -> Shell:
        state = self.journal.state
        attempt = state.open.get(key.step) if key else None
        return Shell(
            folder=self.workspace.folder,
            variables=task_variables(state, key),
            vault=self.vault,
            spool=self.spool,
            watch=self.watch,
            store=self.journal.keep,
            mark=f"{task_mark(state.id)} {mark}",
            since=attempt.at if attempt else state.last_effect,
            environment=self.environment,
            sandbox=self.sandbox,
            home=self.home if state.spec.outside else None,
            mode=state.spec.shell,
        )

    def shell_for_checks(self, key: AttemptKey | None = None) -> Shell:
        self.journal.commit()
        return self.shell(key, checks_mark(self.runner))

    def shell_for_step(self, step: str) -> Shell:
        """For a fix or an undo, which see the variables of their action's latest attempt."""
        if kind_of(step) != "action":
            return self.shell()
        state = self.journal.state
        key = state.next_key(state.action(name_of(step)))
        return self.shell(key.model_copy(update={"number": max(key.number - 1, 1)}))

    def committing(self, intent: Callable[[Process], Intent]) -> Callable[[Process], None]:
        """For ``Shell.run``, so that a command begins only once its intent is stored."""
        return lambda process: self.journal.commit(intent(process))

    def checkpoint(self, opening: bool = False) -> Checkpoint:
        """The workspace as it is now. Its files are stored at once.

        The ``opening`` one of a stretch of work names what is ignored, which may cease to be so.
        """
        if self.journal.state.attached and root_of(self.workspace.folder) in (None, Path.home()):
            return Checkpoint(files={})  # `exec` runs anywhere, and only a project is stored.
        shell, limits = self.shell(), self.journal.state.spec.checkpoints or CheckpointLimits()
        walk = self.workspace.walk(pinned_files(self.journal.state, shell))
        taken = self.checkpointer.take(self.workspace, walk, shell, limits)
        paths = walk.ignored if opening or self.journal.state.attached else []
        installed = distributions(self.workspace.folder, paths)  # For a trial to put back.
        ignored = frozenset(map(self.workspace.key, (*paths, *installed)))
        return taken.model_copy(update={"ignored": ignored})

    def files(self) -> Manifest:
        """The manifest that a checkpoint would have. Nothing is stored."""
        return self.workspace.manifest(pinned_files(self.journal.state, self.shell()))

    def keep(self, checkpoint: Checkpoint) -> str:
        """Its hash. Its parts are stored at once, and its root with the event that cites it."""
        task, cache = self.journal.state.id, self.workspace.cache
        key = self.journal.keep(self.checkpointer.secure(checkpoint, task, self.shell(), cache))
        self._at_hand.append((key, checkpoint))
        return key

    def read(self, checkpoint: str) -> Checkpoint:
        if (found := dict(self._at_hand.copy()).get(checkpoint)) is None:
            found = read_checkpoint(self.journal.blob, checkpoint)
            self._at_hand.append((checkpoint, found))
        return found

    def manifest_in(self, checkpoint: str) -> Manifest:
        return self.read(checkpoint).manifest

    def manifest(self) -> tuple[Manifest, str]:
        """A checkpoint's manifest, and the hash under which the checkpoint is stored."""
        checkpoint = self.checkpoint()
        return checkpoint.files, self.keep(checkpoint)

    def at_failure(self) -> str | None:
        """A checkpoint's hash, unless Ctrl-C has cut it short: the failure is still recorded."""
        with suppress(Interrupted):
            return self.manifest()[1]
        return None


def checks_mark(runner: Process) -> str:
    """Checks are not recorded before they start, so their processes carry their runner's mark."""
    return f"{runner.mark}-checks"


def task_variables(state: TaskState, key: AttemptKey | None = None) -> dict[str, str]:
    stop = state.stop_for(state.action(key.action)) if key else state.spec.stop
    number = key.round if key else state.round
    seconds = (stop and stop.allowance(number)) or max(int(state.budget.time - state.seconds), 1)
    variables = state.variables | {
        "TOEDAC_TASK": state.id,
        "TOEDAC_ROUND": str(number),
        "TOEDAC_ROUND_SECONDS": f"{round(seconds, 3):.12g}",
    }
    if key:
        if state.heritage and (kept := state.heritage.services.get(key.action)):
            variables |= {} if kept.restated else kept.inputs
        variables["TOEDAC_ACTION"] = key.action
        variables["TOEDAC_ATTEMPT"] = str(key.number)
        variables["TOEDAC_IDEMPOTENCY_KEY"] = key.idempotency_key(state.id)
    return variables


def pinned_files(state: TaskState, shell: Shell) -> Iterator[Path]:
    """Files that criteria read belong to the workspace's state, even if they are ignored."""
    for criterion in state.spec.target.criteria:
        if criterion.file:
            with suppress(Unset, Unrevealable, OSError, ValueError):
                name = shell_for(state, criterion, shell).expand(criterion.file)
                shell.destination(path := shell.folder / name)
                yield path
