"""A new, paused task from a point of another's history, in a folder of its own."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toedac.archive.restore import new_folder, restore
from toedac.domain import commands as cmd
from toedac.domain.checkpoint import Checkpoint, Omission
from toedac.domain.errors import BadInput, NotFound, Pruned, Refused
from toedac.domain.forking import fit_to_fork, inheritance, suspects_of
from toedac.domain.phases import name_of
from toedac.domain.spec import Written
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, at_most, pack_path, unpack_path
from toedac.domain.work import Actor
from toedac.engine.session.creation import create_task
from toedac.execution.secrets.vault import taskless_vault
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import CUT_SHORT, omissions
from toedac.projections.changes.files import nearest_checkpoint
from toedac.projections.report import ForkReport, report
from toedac.settings import Settings
from toedac.storage.holdings import read_checkpoint
from toedac.storage.ids import new_id
from toedac.storage.log import Log
from toedac.taskfile.options import with_defaults

_NAMED = 5
_NEVER_STORED = (".git", ".venv", "venv", "node_modules")


def fork(
    log: Log,
    task: str,
    version: int,
    into: Path,
    actor: Actor,
    defaults: Settings,
    trust: bool = False,
) -> ForkReport:
    """Runs nothing. ``trust`` is the owner's word that an imported task's commands may run."""
    original, folder = log.load(task, version).state, into.resolve()
    if version == 1 and log.last_version(task) > 1 and (whole := log.load(task, 2).state).origin:
        original = whole  # A fork's first two events are one step.
    spec = original.spec
    if log.is_imported(task):
        if not trust:
            raise Refused(
                f"task {task} was imported, and a fork would run its commands and files here; "
                f"read them first (`toedac timeline {task[:SHORT_ID]} --json`), then add --trust"
            )
        spec = spec.model_copy(update={"grant": with_defaults(spec, defaults).grant})
    if not (nearest := nearest_checkpoint(log, task, original.version, fit_to_fork(original))):
        raise BadInput(f"task {task} has not started, so it has no files to fork")
    files_at, key = nearest
    checkpoint = _whole(log, original, key)
    if not checkpoint.stored:
        raise BadInput(f"task {task} ran with checkpoints switched off, so it has no files to fork")
    with new_folder(folder):
        left_out = restore(checkpoint, log.blobs, folder)
        old = Path(unpack_path(original.workspace))
        creation = cmd.CreateTask(
            task=new_id(),
            thread=original.thread,
            project=original.project,
            label=original.label,
            workspace=pack_path(str(folder)),
            spec=spec,
            heritage=original.heritage,
            source=original.source and _moved_file(original.source, old, folder),
            library={name: _moved(child, old, folder) for name, child in original.library.items()},
            overrides=original.overrides,
            ceilings=original.ceilings,
            suspects=suspects_of(original),
            predecessor=original.predecessor,
            origin=task,
        )
        create_task(log, actor, creation, cmd.Fork(inheritance(original, files_at, key)))
    state = log.load(creation.task).state
    behind = log.load(task, min(files_at, original.version)).state
    warnings = [*_about_files(state, left_out), *_about_work(original, behind)]
    warnings += [CUT_SHORT] * checkpoint.cut_short
    warnings += _about_places(state, old, folder)
    return ForkReport(**dict(report(state, ())), left_out=left_out, warnings=tuple(warnings))


def _whole(log: Log, original: TaskState, key: str) -> Checkpoint:
    """The checkpoint, unless a prune has taken any of what the fork would need."""
    suspects = filter(None, (original.predecessor, *suspects_of(original).values()))
    try:
        checkpoint = read_checkpoint(log.blobs.get, key)
        log.blobs.require_unpruned(checkpoint.contents.values())
        starts = [original.baseline]
        with suppress(NotFound):  # An import may have come without them.
            starts += (log.load(task).state.baseline for task in suspects)
        for start in filter(None, starts):
            read_checkpoint(log.blobs.get, start.workspace)
            log.blobs.require_unpruned(cited for _, cited in start.blobs())
    except Pruned as error:
        short = original.id[:SHORT_ID]
        commit = f"; it began at git commit {original.commit[:12]}" if original.commit else ""
        raise Pruned(
            f"task {short} cannot be forked: the files of its checkpoints were", error.note + commit
        ) from None
    return checkpoint


def _moved(child: Written, old: Path, new: Path) -> Written:
    source = child.source and _moved_file(child.source, old, new)
    workspace = _moved_path(child.workspace, old, new)
    return child.model_copy(update={"workspace": workspace, "source": source})


def _moved_path(packed: str, old: Path, new: Path) -> str:
    path = Path(unpack_path(packed))
    return pack_path(str(new / path.relative_to(old))) if path.is_relative_to(old) else packed


def _moved_file(packed: str, old: Path, new: Path) -> str:
    """A task file that holds a token was left out, and the token is still read from it."""
    moved = _moved_path(packed, old, new)
    return moved if Path(unpack_path(moved)).is_file() else packed


def _about_files(state: TaskState, left_out: dict[str, Omission]) -> Iterator[str]:
    workspace = Workspace.of(state, Path(), taskless_vault())
    lacking = {
        key: why
        for key, why in left_out.items()
        if not (workspace.folder / workspace.path(key)).exists()  # It may be behind a link.
    }
    protected = {
        key: why
        for key, why in lacking.items()
        if workspace.protects(workspace.path(key), state.delegated)
    }
    if others := {key: why for key, why in lacking.items() if key not in protected}:
        yield f"the checkpoint left out {omissions(others)}; copy in what the task needs"
    if protected:
        named = omissions(protected)
        yield f"the fork cannot complete until these protected files are copied in: {named}"


def _about_work(original: TaskState, behind: TaskState) -> Iterator[str]:
    later = [
        name_of(step)
        for step, now in original.steps.items()
        if now.first_start and now.status == "succeeded" and not now.service
        if (then := behind.progress(step)).status != "succeeded" or then.round != now.round
    ]
    if later:
        yield (
            f"the files are those of event {behind.version}, and lack the work of {_some(later)}, "
            f"which will not run again; --at {behind.version} gives a fork that does that work"
        )
    undone = [
        name_of(step)
        for step, now in original.steps.items()
        if now.undone and now.done and original.stopping
        if not (now.undo and now.undo.left == "owed")
    ]
    if undone:
        yield f"the original has run the undo of {_some(undone)}, which will not run again"


def _about_places(state: TaskState, old: Path, new: Path) -> Iterator[str]:
    if never := [name for name in _NEVER_STORED if os.path.lexists(old / name)]:
        yield f"checkpoints never hold {_some(never)}; make that again if the task needs it"
    if new != old and new.is_relative_to(old):
        yield "the fork lies in the original's workspace, whose checks will see its files"
    outside = [
        name
        for name, child in state.library.items()
        if not Path(unpack_path(child.workspace)).is_relative_to(new)
    ]
    if outside:
        yield f"{_some(outside)} will run outside the fork, in the same folder as for the original"
    specs = (state.spec, state.plan, *(child.spec for child in state.library.values()))
    texts = (*(spec.model_dump_json() for spec in specs if spec), *state.outputs.values())
    if new != old and any(str(old) in text for text in texts):
        yield f"the task names the original's folder, {old}, and would use it; see `amend`"


def _some(names: list[str]) -> str:
    return ", ".join(at_most(_NAMED, names))
