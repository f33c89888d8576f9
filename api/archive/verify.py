"""Checking a task again: its chain, its blobs, its workspace and, if asked, its criteria."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from toedac.domain.checkpoint import Checkpoint, blind_spots, changes, listed
from toedac.domain.errors import Pruned, Unreadable
from toedac.domain.events import TargetChecked
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.engine.runner import open_sandbox
from toedac.engine.session.context import Runtime
from toedac.engine.session.machine import pinned_files, task_variables
from toedac.execution.checks.criteria import examine
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import vault_for
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.execution.workspace import Workspace
from toedac.projections.changes.files import nearest_checkpoint
from toedac.projections.decision import record_at
from toedac.storage.audit import audit
from toedac.storage.blobs import digest
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log


@dataclass
class Verification:
    id: str
    events: int
    blobs: int
    chain: list[str]
    """Like the other lists, what is wrong; empty if nothing is."""
    evidence: list[str]
    purged: list[str]
    """Blobs that were erased on purpose, which is no damage."""
    workspace: list[str] | None = None
    """None if no target check has listed the files, that was pruned, or the task was imported."""
    criteria: list[dict[str, str]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Files whose content could not be compared, though nothing shows that they have changed."""

    @property
    def ok(self) -> bool:
        unmet = any(criterion["status"] != "met" for criterion in self.criteria)
        return not (self.chain or self.evidence or self.workspace or unmet)


def verify(runtime: Runtime, task: str, rerun: bool) -> Verification:
    """Stores nothing."""
    log, home = runtime.log, runtime.home
    if rerun:
        log.require_own(task)
    found = audit(log, task)
    result = Verification(
        task, found.events, found.blobs, found.chain_problems, found.blob_problems, found.purged
    )
    if result.chain:
        return result
    state = log.load(task).state
    folder, vault = Path(unpack_path(state.workspace)), vault_for(state)
    variables = task_variables(state)
    shell = Shell(folder, variables, vault, Spool(), Waiter(), digest, since=state.last_effect)
    shell = replace(shell, mode=state.spec.shell)
    walker = Workspace.of(state, home, vault)
    result.workspace = _differences(log, state, shell, walker, result.unchecked)
    if rerun:
        vault.require_all()
        result.criteria = _rerun(runtime, state, shell, walker)
    shell.spool.close()
    return result


def _rerun(
    runtime: Runtime, state: TaskState, shell: Shell, walker: Workspace
) -> list[dict[str, str]]:
    """The machine's part of each criterion. No judge and no person is asked again."""
    with ExitStack() as stack:
        shell = replace(shell, sandbox=open_sandbox(runtime, state, shell.folder, stack))
        findings = examine(state, shell, walker, runtime.log.blobs.get_or_note, poll=True)
    return [
        {"id": name, "status": f.verdict.replace("broken", "unchecked"), "detail": f.detail}
        for name, f in findings.items()
    ]


def _differences(
    log: Log, state: TaskState, shell: Shell, walker: Workspace, unchecked: list[str]
) -> list[str] | None:
    if state.last_check is None:
        return None
    if not shell.folder.is_dir():
        return None if log.is_imported(state.id) else [f"{shell.say(str(shell.folder))} is gone"]
    try:
        then = read_checkpoint(log.blobs.get, state.last_check.workspace)
    except Pruned:
        return None
    except Unreadable as error:
        return [str(error)]
    if state.attached and not (then.stored or then.files):  # Outside a project, nothing is listed.
        return None
    now = Checkpoint(files=walker.manifest(pinned_files(state, shell)))
    changed, checked = changes(then.manifest, now.files), _checked_at(log, state)
    for key, why in sorted(blind_spots(then, now).items()):
        changed.pop(key, None)
        if _touched_at(shell.folder / walker.path(key)) > checked:
            changed[key] = f"touched since, and {why}"
        else:
            unchecked.append(f"{key} ({why})")
    return listed(changed)


def _checked_at(log: Log, state: TaskState) -> float:
    version, _ = nearest_checkpoint(log, state.id, state.version, [TargetChecked]) or (1, "")
    return record_at(log, state.id, version).at.timestamp()


def _touched_at(file: Path) -> float:
    try:
        return file.lstat().st_ctime
    except OSError:
        return 0
