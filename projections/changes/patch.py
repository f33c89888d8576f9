"""A task's changes as one patch."""

import os
import posixpath
from base64 import b64encode
from collections.abc import Callable, Iterable

from pydantic import Field, computed_field

from toedac.domain.base import Model
from toedac.domain.changes import ChangedFiles
from toedac.domain.errors import Pruned, Purged
from toedac.domain.text import unpack_path
from toedac.projections.changes import ChangedFile, FileState, names_of
from toedac.projections.changes.gitpatch import LINK, PLAIN, PROGRAM, GitFile, git_patch
from toedac.projections.changes.textdiff import merged
from toedac.storage.blobs import digest

Contents = Callable[[FileState], bytes]
MIXED = "edited by someone else between the task's sessions, in the same lines"
_WHY = {
    "secret": "it holds a secret, so it is not stored",
    "too large": "it is too large to be stored",
    "over the total": "it is not stored, since the checkpoint was full",
    "unreadable": "it could not be read",
    "purged": "its content was purged",
    "not stored": "it is not stored, since checkpoints are off",
}


class Lacking(Exception):
    """A file's content is not to be had. The message says why."""


class Patch(Model):
    """What a task has changed, for `git apply`."""

    task: str
    """Its id."""
    changes: ChangedFiles
    """All the files, by their paths in the workspace."""
    left_out: dict[str, str]
    """Those whose change the patch lacks, in whole or in part, and why."""
    content: bytes = Field(exclude=True, repr=False)
    """Byte for byte. Its paths start at the repository's root."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def patch(self) -> str:
        """The content as text. Bytes that are not UTF-8 are spelt out."""
        return self.content.decode(errors="backslashreplace")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def patch_base64(self) -> str | None:
        """The content, if it is not UTF-8."""
        return None if self.patch.encode() == self.content else b64encode(self.content).decode()


def patch_of(
    task: str, files: Iterable[ChangedFile], prefix: str, get: Callable[[str], bytes]
) -> Patch:
    files, contents, parts, left_out = list(files), stored(get), [], {}
    for file in files:
        path = posixpath.normpath(unpack_path(prefix) + unpack_path(file.path))
        try:
            if path.startswith("../"):
                raise Lacking("it is outside the workspace; its child task's patch has it")
            new = _as_in_git(file.edits[-1].after, contents)
            before, known = original(file, contents) or (file.edits[-1].before, None)
            parts.append(git_patch(path, _as_in_git(before, contents, known), new))
            if len(file.edits) > 1 and known is None:
                raise Lacking(f"{MIXED}; only the task's later change is in the patch")
            if not parts[-1]:
                raise Lacking("only permissions that git does not keep have changed")
        except Lacking as lacking:
            left_out[file.path] = str(lacking)
    return Patch(task=task, changes=names_of(files), left_out=left_out, content=b"".join(parts))


def stored(get: Callable[[str], bytes]) -> Contents:
    def contents(file: FileState) -> bytes:
        if file.lacking:
            raise Lacking(_WHY[file.lacking])
        try:
            return get(file.hash) if file.link is None else os.fsencode(unpack_path(file.link))
        except Pruned as error:
            raise Lacking(f"its content was {error.note}") from None
        except Purged:
            raise Lacking(_WHY["purged"]) from None

    return contents


def original(file: ChangedFile, contents: Contents) -> tuple[FileState | None, bytes | None] | None:
    """The file without the task's edits and with everyone else's; None if they cannot be parted.

    Its content comes with it if that had to be merged.
    """
    *earlier, (state, _) = file.edits
    content = None
    for before, after in reversed(earlier):
        if not (state and before and after) or any(f.link for f in (state, before, after)):
            return None
        ours = contents(state) if content is None else content
        if (content := merged(contents(after), ours, contents(before))) is None:
            return None
        mode = before.mode if state.mode == after.mode else state.mode
        state = state._replace(hash=digest(content), mode=mode)
    return state, content


def _as_in_git(
    file: FileState | None, contents: Contents, known: bytes | None = None
) -> GitFile | None:
    if file is None:
        return None
    mode = LINK if file.link else PROGRAM if (file.mode or 0) & 0o100 else PLAIN
    return GitFile(mode, contents(file) if known is None else known)
