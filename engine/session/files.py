"""The checkpoints between which a session works, and so what the task has changed."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from toedac.domain import commands as cmd
from toedac.domain.changes import Closing
from toedac.domain.text import pack_path, unpack_path
from toedac.domain.winding_up import to_wind_up
from toedac.engine.session.committing import commit_message
from toedac.execution.git.branches import commit_work
from toedac.execution.waiting import Interrupted
from toedac.projections.changes import ChangedFile, changed_files, names_of
from toedac.projections.family import descendants
from toedac.storage.files.checkouts import prefix_of

if TYPE_CHECKING:
    from toedac.engine.session.context import Context


def note_files_found(context: "Context") -> None:
    """Before a later session runs anything. After a crash, the stretch of work goes on."""
    state, machine = context.state, context.machine
    only_ends = context.watch.signalled or (state.stopping and not to_wind_up(state))
    if state.baseline and not (state.trail.start or only_ends) and _can_look(context):
        with suppress(Interrupted):  # The session only pauses then.
            found = machine.checkpoint(opening=True)
            context.journal.commit(cmd.NoteFiles(machine.keep(found)))


def with_files(context: "Context", ending: cmd.EndSession) -> cmd.EndSession:
    state, machine, journal = context.state, context.machine, context.journal
    if not (state.trail.start and _can_look(context)):
        return ending
    check = state.last_check if state.checked_in == state.epoch else None
    # An undo, a service's end and a stop policy's metric all come after the target check.
    fresh = check and not (state.stopping or state.spec.stop or isinstance(ending, cmd.Pause))
    try:
        checkpoint = check.workspace if check and fresh else machine.manifest()[1]
    except Interrupted:
        if not isinstance(ending, cmd.Pause):
            raise
        context.runtime.notice(
            "paused without a last checkpoint, which was taking long; what you change in the "
            "workspace before resuming will count as the task's change"
        )
        return ending
    below = list(descendants(context.runtime.log, state))

    def changes_up_to(end: str) -> list[ChangedFile]:
        trail = state.trail.model_copy(update={"latest": end})
        now = state.model_copy(update={"trail": trail, "at": datetime.now(UTC)})
        return changed_files(journal.blob, now, below, machine.read)

    files = changes_up_to(checkpoint)
    if hidden := [file.key for file in files if _is_only_ignored(context, file)]:
        marked = machine.read(checkpoint).model_copy(update={"ignored": frozenset(hidden)})
        files = changes_up_to(checkpoint := machine.keep(marked))
    folder = machine.workspace.folder
    above = (each.machine.workspace.folder for each in context.lineage() if each is not context)
    commit = None
    if state.worktree and isinstance(ending, cmd.Complete):
        journal.commit()  # The message cites the evidence.
        # Before the ending, so that no crash can leave a completed task without its commit.
        withheld = _still_withheld(context, checkpoint)
        commit = commit_work(state.worktree, commit_message(state), machine.vault, withheld)
    closing = Closing(
        checkpoint=checkpoint,
        changes=names_of(files),
        prefix=pack_path(prefix_of(folder)),
        enclosed=any(map(folder.is_relative_to, above)),
        commit=commit,
    )
    return replace(ending, files=closing)


def _still_withheld(context: "Context", checkpoint: str) -> set[str]:
    """Files in which an earlier task of the thread found a secret, by their paths in git."""
    heritage, machine = context.state.heritage, context.machine
    if not (heritage and heritage.withheld):
        return set()
    now, prefix = machine.manifest_in(checkpoint), prefix_of(machine.workspace.folder)
    return {
        prefix + unpack_path(key) for key, then in heritage.withheld.items() if now.get(key) == then
    }


def _can_look(context: "Context") -> bool:
    """Without its secrets, a runner could not tell which files hold them."""
    machine = context.machine
    if context.state.attached:
        return False
    return not machine.vault.missing and machine.has_workspace


def _is_only_ignored(context: "Context", file: ChangedFile) -> bool:
    """A file drops out of a manifest also when a new pattern ignores it."""
    workspace = context.machine.workspace
    if file.kind != "deleted" or file.folder != context.state.workspace:
        return False
    place = workspace.folder / workspace.path(file.key)
    there = os.path.islink(place) or os.path.isfile(place)  # noqa: PTH113, PTH114
    return there and os.path.realpath(place.parent) == str(place.parent)
