"""Private folders for sockets and scratch files.

They are under /tmp and not in the home, because a socket's path may be only about 100 bytes long.
"""

import os
import stat
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from toedac.domain.errors import Unavailable
from toedac.storage.files.disks import needing_space


def runtime_root() -> Path:
    # Others may pass through it, since the database of root runs under another account.
    return _owned(Path(f"/tmp/toedac-{os.geteuid()}"), 0o711, os.geteuid())


def runtime_dir(name: str, owner: int | None = None) -> Path:
    return _owned(runtime_root() / name, 0o700, os.geteuid() if owner is None else owner)


def short_hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _owned(path: Path, mode: int, owner: int) -> Path:
    try:
        with suppress(FileExistsError), needing_space(path, "toedac's scratch files"):
            path.mkdir(mode)
        found = path.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid not in (owner, os.geteuid()):
            raise Unavailable(f"{path} belongs to another user or is no folder; remove it")
        if found.st_uid != owner:
            os.chown(path, owner, -1)
        if stat.S_IMODE(found.st_mode) != mode:
            path.chmod(mode)
    except OSError as error:
        raise Unavailable(f"cannot make {path}: {error.strerror}") from error
    return path
