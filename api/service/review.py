"""Looking at what a task has changed, and taking it back."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.changes import ChangedFiles, Reverted
from toedac.domain.errors import BadInput, Refused, suggest
from toedac.domain.queueing import is_for_workers
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, clean, unpack_path
from toedac.engine.runner import has_workspace
from toedac.engine.session.ownership import Taken
from toedac.execution.secrets.vault import vault_for
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.reverting import Reverter
from toedac.projections.changes import (
    ChangedFile,
    changed_files,
    changed_folders,
    changes_so_far,
    marked,
)
from toedac.projections.changes.patch import Patch, patch_of
from toedac.projections.family import descendants, is_waiting
from toedac.service.control import ControlService
from toedac.storage.files.checkouts import counterpart, prefix_of


class ReviewService(ControlService):
    def changes(self, state: TaskState, below: Sequence[TaskState]) -> ChangedFiles | None:
        return changes_so_far(self._app.log, state, below)

    def patch(self, task: str) -> Patch:
        state = self._state(task)
        files, prefix = self._files(state), state.trail.prefix
        if prefix is None:
            prefix = prefix_of(Path(unpack_path(state.workspace)))
        if state.session:
            self._app.notice("the task has not stopped, so this is up to its latest checkpoint")
        found = patch_of(state.id, files, prefix, self._app.log.blobs.get)
        return found.model_copy(update={"changes": marked(found.changes, state)})

    def revert(
        self, task: str, paths: Sequence[str] = (), dry_run: bool = False, here: Path | None = None
    ) -> Reverted:
        """``paths`` are read from ``here`` if that leads into the workspace, and else from that."""
        journal, log = self._journal(task), self._app.log
        state = journal.state
        self._require_revertible(state)
        workspace = Workspace.of(state, self._app.runtime.home, vault_for(state))
        files = self._files(state)
        made, removed = changed_folders(log.blobs.get, state, descendants(log, state))
        places = {_place(file): file for file in files}
        chosen = _chooser(paths, here, workspace.folder, [*places, *made, *removed], files)
        files = [file for place, file in places.items() if chosen(place)]
        doubtful = _perhaps_only_unignored(state, list(places.values()))
        holding = {folder for file in files for folder in _place(file).parents}
        reverter = Reverter(workspace, log.blobs.get, dry_run)
        reverter.revert(
            [file for file in files if file.path not in doubtful],
            [folder for folder in made if chosen(folder) or folder in holding],
            {folder: mode for folder, mode in removed.items() if chosen(folder)},
        )
        refused = reverter.refused | {f.path: doubtful[f.path] for f in files if f.path in doubtful}
        earlier = refused.keys() & state.trail.reverted  # What is there now is the owner's.
        done = Reverted(
            task=state.id,
            reverted=tuple(sorted(reverter.reverted)),
            unchanged=tuple(sorted((*reverter.unchanged, *earlier))),
            refused={path: why for path, why in sorted(refused.items()) if path not in earlier},
            dry_run=dry_run,
        )
        if not dry_run:
            journal.commit(cmd.Revert(done.reverted, done.unchanged, tuple(done.refused)))
        return done

    def _files(self, state: TaskState) -> list[ChangedFile]:
        if state.attached:
            raise Refused(f"`exec` ran task {state.id[:SHORT_ID]}, so its files were not recorded")
        log = self._app.log
        return changed_files(log.blobs.get, state, descendants(log, state))

    def _require_revertible(self, state: TaskState) -> None:
        log, root, short = self._app.log, self._root(state), state.id[:SHORT_ID]
        if log.is_imported(state.id):
            raise Refused(f"task {short} was imported; `toedac diff {short}` prints its patch")
        self._refuse_insider(state, "revert that task")
        for task in (root, *descendants(log, root)):
            pause = f"`toedac pause {task.id[:SHORT_ID]}`"
            try:
                self._require_free(task)
            except Taken:
                raise Taken(f"task {task.id[:SHORT_ID]} is running; {pause} stops it") from None
            if task.session:
                raise Refused(
                    f"task {task.id[:SHORT_ID]} was running when its runner died; {pause} records "
                    "its files, with any edit of yours since, so read its diff before you revert"
                )
            if is_for_workers(task) and not is_waiting(log, task):
                raise Refused(f"a worker may start it at any moment; {pause} holds it back")
        if not has_workspace(state):
            raise BadInput(
                f"the workspace of task {short} is gone: {state.workspace}; wherever its work is "
                f"now, `toedac diff {short} | git apply -R` takes it back"
            )


def _place(file: ChangedFile) -> Path:
    return Path(unpack_path(file.folder), unpack_path(file.key))


def _chooser(
    paths: Sequence[str],
    here: Path | None,
    workspace: Path,
    places: Sequence[Path],
    files: Sequence[ChangedFile],
) -> Callable[[Path], bool]:
    scopes = set()
    for path in paths:
        if not path or "\0" in path:
            raise BadInput("a path cannot be empty or hold NUL; name none to revert all files")
        scope = _scope(path, here, workspace)
        if not any(place.is_relative_to(scope) for place in places):
            name = clean(os.path.relpath(scope, workspace))
            near = suggest(name, [file.path for file in files])
            raise BadInput(f"the task has changed nothing at {name} in its workspace{near}")
        scopes.add(scope)
    return lambda place: not scopes or not scopes.isdisjoint((place, *place.parents))


def _scope(path: str, here: Path | None, workspace: Path) -> Path:
    """``here`` may also be the same folder in another checkout of the repository."""
    named = Path(os.path.normpath((here or workspace) / path))
    for form in (named, Path(os.path.realpath(named.parent), named.name)):
        for folder in filter(None, (workspace, counterpart(workspace, form))):
            if form.is_relative_to(folder):
                return workspace / form.relative_to(folder)
    return Path(os.path.normpath(workspace / path))


def _perhaps_only_unignored(state: TaskState, files: Sequence[ChangedFile]) -> dict[str, str]:
    """Release 0.1.0 did not record which files were ignored, and so only seem to be new."""
    patterns = any(file.key.endswith(".gitignore") and file.kind != "added" for file in files)
    why = "the task changed .gitignore, so it may have been there before"
    unsure = patterns and state.trail.prefix is None
    return {file.path: why for file in files if unsure and file.kind == "added"}
