"""Checking a task again: its chain, its blobs, its workspace and, if asked, its criteria."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from toedac.domain.errors import Unreadable
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.engine import workspace
from toedac.engine.context import Services, pinned_files, task_variables
from toedac.engine.criteria import examine
from toedac.engine.processes.spool import Spool
from toedac.engine.secrets import vault_for
from toedac.engine.sessions import open_sandbox
from toedac.engine.site import Site
from toedac.engine.watch import Watch
from toedac.storage.audit import audit
from toedac.storage.blobs import digest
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
    """None if there is no target check to compare with, or the workspace is another machine's."""
    criteria: list[dict[str, str]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        unmet = any(criterion["status"] != "met" for criterion in self.criteria)
        return not (self.chain or self.evidence or self.workspace or unmet)


def verify(services: Services, task: str, rerun: bool) -> Verification:
    """Stores nothing."""
    log, home = services.log, services.home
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
    site = Site(folder, variables, vault, Spool(), Watch(), digest, since=state.last_effect)
    walker = workspace.Workspace.of(state, home, vault)
    result.workspace = _differences(log, state, site, walker)
    if rerun:
        vault.require_all()
        result.criteria = _rerun(services, state, site, walker)
    site.spool.close()
    return result


def _rerun(
    services: Services, state: TaskState, site: Site, walker: workspace.Workspace
) -> list[dict[str, str]]:
    """The machine's part of each criterion. No judge and no person is asked again."""
    with ExitStack() as stack:
        site = replace(site, sandbox=open_sandbox(services, state, site.folder, stack))
        findings = examine(state, site, walker, services.log.blobs.get_or_note, poll=True)
    return [
        {"id": name, "status": f.verdict.replace("broken", "unchecked"), "detail": f.detail}
        for name, f in findings.items()
    ]


def _differences(
    log: Log, state: TaskState, site: Site, walker: workspace.Workspace
) -> list[str] | None:
    if state.last_check is None:
        return None
    if not site.folder.is_dir():
        return None if log.is_imported(state.id) else [f"{site.say(str(site.folder))} is gone"]
    try:
        then = workspace.decode(log.blobs.get(state.last_check.workspace))
    except Unreadable as error:
        return [str(error)]
    now = walker.manifest(pinned_files(state, site))
    return [f"{path} ({how})" for path, how in workspace.changes(then, now).items()]
