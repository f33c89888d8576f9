"""Putting files back in a workspace that is in use. No link is followed."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from toedac.domain.checkpoint import FILE_MODE
from toedac.domain.text import unpack_path
from toedac.execution.git import NoAnswer, git
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.listing import CACHES
from toedac.projections.changes import ChangedFile, FileState, alike
from toedac.projections.changes.patch import MIXED, Lacking, original, stored
from toedac.storage.blobs import digest
from toedac.storage.files.checkouts import root_of
from toedac.storage.files.runtime import short_hash

_COMMITS_SEARCHED = 20
_LITTER = CACHES - {".git"}


@dataclass
class Reverter:
    workspace: Workspace
    get: Callable[[str], bytes]
    dry_run: bool
    reverted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    _gone: set[Path] = field(default_factory=set)

    def revert(
        self, files: Sequence[ChangedFile], made: Iterable[Path], removed: Mapping[Path, int]
    ) -> None:
        """With the folders that the task ``made``, and those that it ``removed``."""
        # What was added goes first, since it may stand where something else is to come back.
        for file in (each for each in files if each.kind == "added"):
            self._try(file)
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                self._remove_if_empty(folder)
        for folder, mode in sorted(removed.items()):
            if not (self.dry_run or os.path.lexists(folder) or self._obstacle(folder)):
                with suppress(OSError):
                    folder.mkdir(mode | stat.S_IRWXU)
        for file in (each for each in files if each.kind != "added"):
            self._try(file)

    def _try(self, file: ChangedFile) -> None:
        try:
            (self.reverted if self._put_back(file) else self.unchanged).append(file.path)
        except Lacking as lacking:
            self.refused[file.path] = str(lacking)
        except OSError as error:
            self.refused[file.path] = error.strerror or str(error)

    def _put_back(self, file: ChangedFile) -> bool:
        """False if it is as it was already."""
        workspace = self.workspace.at(Path(unpack_path(file.folder)))
        path = workspace.path(file.key)
        place, contents = workspace.folder / path, partial(self._contents, workspace.folder, path)
        obstacle = self._obstacle(place)
        now = None if obstacle else self._look(workspace, path)
        if alike(now, file.edits[0].before) and not (obstacle and obstacle.is_symlink()):
            return False
        if (found := original(file, contents)) is None:
            raise Lacking(f"it was {MIXED}")
        wanted, content = found
        if obstacle:
            if wanted is None and not os.path.lexists(place):
                return False
            raise Lacking(f"{obstacle.name} is no longer a folder")
        if alike(now, wanted):
            return False
        if not alike(now, file.edits[-1].after):
            raise Lacking("it has changed since")
        if now and now.hash == "unreadable":
            raise Lacking("it cannot be read, so it may have changed since")
        if wanted is None:
            self._remove(place, Path.unlink)
            return True
        if "[masked:" in path and wanted.lacking:
            raise Lacking("its name holds a secret that is not set here")
        content = contents(wanted) if content is None else content
        if self._is_folder(place) and not self._remove_if_empty(place):
            raise Lacking("a folder with other files has taken its place")
        if not self.dry_run:
            _write(place, content, wanted, now)
        return True

    def _look(self, workspace: Workspace, path: str) -> FileState | None:
        place = workspace.folder / path
        if not os.path.lexists(place) or place in self._gone or self._is_folder(place):
            return None
        if self._gone.intersection(place.parents):
            return None
        found = workspace.look(path)
        if found.link is not None:
            return FileState(f"link:{workspace.key(found.link)}", None, found.link, None)
        return FileState(found.hash, found.mode, None, None)

    def _obstacle(self, place: Path) -> Path | None:
        """A link or a file where there should be a folder on the way to it."""
        for folder in reversed(place.parents):
            if folder in self._gone or not os.path.lexists(folder):
                break
            if not self._is_folder(folder):
                return folder
        return None

    def _is_folder(self, place: Path) -> bool:
        return place not in self._gone and place.is_dir() and not place.is_symlink()

    def _remove_if_empty(self, folder: Path) -> bool:
        if self._obstacle(folder) or not self._is_folder(folder):
            return False
        left = (entry for entry in folder.iterdir() if entry not in self._gone)
        if empty := all(entry.name in _LITTER and self._is_folder(entry) for entry in left):
            self._remove(folder, shutil.rmtree)
        return empty

    def _remove(self, place: Path, how: Callable[[Path], None]) -> None:
        if self.dry_run:
            self._gone.add(place)
        else:
            how(place)

    def _contents(self, folder: Path, path: str, file: FileState) -> bytes:
        try:
            return stored(self.get)(file)
        except Lacking:
            if file.link is not None and "[masked:" not in file.link:
                return os.fsencode(unpack_path(file.link))
            if (content := _from_git(folder, path, file.hash)) is None:
                raise
            return content


def _from_git(folder: Path, path: str, wanted: str) -> bytes | None:
    """From the index or a recent commit, if it has the very content."""
    if (root := root_of(folder)) is None or len(wanted) != 64:
        return None
    ask = partial(git, root, folder, folder, "--literal-pathspecs")
    commits = [""]
    with suppress(NoAnswer):
        commits += ask("rev-list", f"-{_COMMITS_SEARCHED}", "HEAD", "--", path).decode().split()
    for commit in commits:
        with suppress(NoAnswer):
            content = ask("cat-file", "blob", f"{commit}:./{path}")
            for form in (content, content.replace(b"\n", b"\r\n")):
                if digest(form) == wanted:
                    return form
    return None


def _write(place: Path, content: bytes, wanted: FileState, now: FileState | None) -> None:
    """Whole or not at all."""
    place.parent.mkdir(parents=True, exist_ok=True)
    # Always the same name, so that a revert that was killed is tidied up by its repeat.
    draft = place.with_name(f".toedac-{short_hash(place.name)}.draft")
    draft.unlink(missing_ok=True)
    try:
        if wanted.link is None:
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(content)
            modes = (wanted.mode, now and now.mode, FILE_MODE)
            draft.chmod(next(mode for mode in modes if mode is not None))
        else:
            draft.symlink_to(os.fsdecode(content))
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
