"""Checking a task again: its chain, its blobs, its workspace and, if asked, its criteria."""

from dataclasses import dataclass, field
from pathlib import Path

from toedac.domain.errors import Unreadable
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.engine import workspace
from toedac.engine.checks import evaluate
from toedac.engine.context import pinned_files, task_variables
from toedac.engine.processes.spool import Spool
from toedac.engine.secrets import vault_for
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
    workspace: list[str] | None = None
    """None if there is no target check to compare with."""
    criteria: list[dict[str, str]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        unmet = any(criterion["status"] != "met" for criterion in self.criteria)
        return not (self.chain or self.evidence or self.workspace or unmet)


def verify(log: Log, task: str, home: Path, rerun: bool) -> Verification:
    """Stores nothing."""
    found = audit(log, task)
    result = Verification(
        task, found.events, found.blobs, found.chain_problems, found.blob_problems
    )
    if result.chain:
        return result
    state = log.load(task).state
    folder, vault = Path(unpack_path(state.workspace)), vault_for(state)
    variables = task_variables(state)
    site = Site(folder, variables, vault, Spool(), Watch(), digest, since=state.last_effect)
    result.workspace = _differences(log, state, site, home)
    if rerun:
        vault.require_all()
        for criterion in state.spec.target.criteria:
            finding = evaluate(criterion, site)
            status = "unchecked" if finding.verdict == "broken" else finding.verdict
            result.criteria.append({"id": criterion.id, "status": status, "detail": finding.detail})
    site.spool.close()
    return result


def _differences(log: Log, state: TaskState, site: Site, home: Path) -> list[str] | None:
    if state.last_check is None:
        return None
    if not site.folder.is_dir():
        return [f"{site.say(str(site.folder))} is gone"]
    try:
        then = workspace.decode(log.blobs.get(state.last_check.workspace))
    except Unreadable as error:
        return [str(error)]
    walker = workspace.Workspace(site.folder, state.spec.target.protect, home, site.vault.mask)
    now = walker.manifest(pinned_files(state, site))
    return [f"{path} ({how})" for path, how in workspace.changes(then, now).items()]
