"""The baseline of a task that has followed its agent into a worktree."""

from pathlib import Path

from toedac.domain.checkpoint import Manifest
from toedac.domain.text import unpack_path
from toedac.engine.session.context import Context
from toedac.execution.arrival import first_hashes
from toedac.execution.workspace import Workspace
from toedac.execution.worktrees import in_tucked_worktree


def on_arrival(context: Context, came_from: str, start: Manifest, now: Manifest) -> Manifest:
    """The earlier hashes of the files that the agent has changed there already."""
    state, machine = context.state, context.machine
    left = Workspace.of(state, machine.home, machine.vault)
    left.folder = Path(unpack_path(came_from))
    # Release 0.1.0 took the files of such worktrees into its baselines.
    start = {k: h for k, h in start.items() if not in_tucked_worktree(left.folder, left.path(k))}
    there = left.manifest() if left.folder.is_dir() else start
    since = context.runtime.log.created(state.id)
    return first_hashes(machine.workspace, now, start, there, since)
