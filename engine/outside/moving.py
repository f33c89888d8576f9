"""What an agent has changed in the checkouts of its task, and so the baseline in a new one."""

from datetime import datetime
from pathlib import Path

from toedac.domain.checkpoint import Manifest, changes
from toedac.domain.state import TaskState
from toedac.domain.text import pack_path, unpack_path
from toedac.execution.git.arrival import first_hashes
from toedac.execution.secrets.vault import vault_of
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.listing import CACHES
from toedac.storage.files.checkouts import in_tucked_worktree
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log


def on_arrival(
    log: Log, state: TaskState, here: Workspace, came_from: str, start: Manifest, now: Manifest
) -> Manifest:
    """The earlier hashes of the files that the agent has changed there already."""
    left = here.at(Path(unpack_path(came_from)))
    # Release 0.1.0 took the files of such worktrees into its baselines.
    start = {k: h for k, h in start.items() if not in_tucked_worktree(left.folder, left.path(k))}
    there = left.manifest() if left.folder.is_dir() else start
    return first_hashes(here, now, start, there, _began(log, state))


def has_work(log: Log, home: Path, state: TaskState, folder: Path) -> bool:
    """Whether a file has changed in that checkout during the task. Ignored ones do not count."""
    if not state.baseline:
        return False
    here = Workspace.of(state, home, vault_of(state.spec, state.library)).at(folder)
    own = (state.left | {state.workspace: state.baseline}).get(pack_path(str(folder)))
    start = read_checkpoint(log.blobs.get, (own or state.baseline).workspace).manifest
    walk = here.walk()
    now = walk.manifest
    keys = changes(start, now) if own else on_arrival(log, state, here, state.workspace, start, now)
    ignored = {key for key, file in walk.others.items() if file.ignored}
    return any(CACHES.isdisjoint(key.split("/")) for key in keys.keys() - ignored)


def _began(log: Log, state: TaskState) -> datetime:
    """A task that carries on from another goes by that one's start."""
    while state.predecessor and not state.trace.accepted:
        state = log.load(state.predecessor).state
    return log.created(state.id)
