"""What changed between two checkpoints, as a unified diff that is fit to keep and to pass on."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from toedac.domain.checkpoint import Checkpoint, changes
from toedac.domain.text import first_lines, unpack_path
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.shell import Shell
from toedac.projections.changes.files import file_patch
from toedac.storage.blobs import PURGED_NOTE, digest

LONGEST_PATCH = 16_000
_FILES, _LARGEST_FILE = 100, 2**19


class Work(NamedTuple):
    files: tuple[str, ...]
    patch: str
    """Empty if no change can be shown."""


def work_between(
    before: Checkpoint,
    now: Checkpoint,
    aside: Collection[str],
    shell: Shell,
    blob: Callable[[str], bytes],
) -> Work:
    """Without ignored files, and those ``aside``. Binary and secret ones are only named."""
    ignored = {key for c in (before, now) for key, why in c.left_out.items() if why == "ignored"}
    changed = changes(before.files, now.files)
    files = [key for key in changed if key not in ignored and key not in aside][:_FILES]
    secret, then = Patterns(SECRET_FILES), before.contents
    patches = []
    for key in files:
        old = blob(then[key]) if key in then else None
        new = None if secret.match(key) else _read(now, key, shell)
        known = (old is None, new is None) == (key not in before.files, key not in now.files)
        if known and old != PURGED_NOTE and max(len(old or ""), len(new or "")) <= _LARGEST_FILE:
            sides = (side and shell.vault.hide(side) for side in (old, new))
            patches.append(file_patch(key, *sides) or "")
    # The shortest first, so that a lock file cannot crowd out the line that mattered.
    text = shell.vault.mask("".join(sorted(patches, key=len)))
    return Work(tuple(files), first_lines(text, LONGEST_PATCH))


def _read(now: Checkpoint, key: str, shell: Shell) -> bytes | None:
    """From the workspace, since a file with a token in it is not stored, and can be masked."""
    if not now.stored or key not in now.files or key in now.links:
        return None
    path = shell.folder / unpack_path(key)
    if now.left_out.get(key, "secret") != "secret" or path.is_symlink():
        return None
    try:
        with shell.open(path) as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError:
        return None
    return content if digest(content) == now.files[key] else None
