"""What earlier runs learnt about a large workspace's files, kept in the home.

It only saves work: one that is missing, damaged or cannot be written costs time and nothing else.
What it says of secrets holds for one set of them, so each set has its own.
"""

import hashlib
import marshal
import os
import sys
import time
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from toedac.domain.checkpoint import Checkpoint, Manifest
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.secrets.vault import Vault
from toedac.execution.workspace.hashing import Stamp
from toedac.execution.workspace.listing import Contents

FOLDER = "file-hashes"
_FORMAT = f"1 {sys.implementation.cache_tag} {SECRET_FILES}"
_MOST_KEPT, _UNUSED_SECONDS = 16, 30 * 86400
# Saving takes about as long as reading this much, where opening a file counts as some bytes too.
_WORTH_SAVING, _BYTES_PER_FILE = 2**21, 2**15


class KnownFiles(NamedTuple):
    """What the last walk found. It is replaced as a whole, since walks can run side by side."""

    stamps: dict[str, Stamp]
    """Empty for a file that had not settled."""
    manifest: Manifest


class FileCache:
    def __init__(self) -> None:
        self.files = KnownFiles({}, {})
        self.contents: dict[str, Contents] = {}
        self.folders: set[str] = set()
        """Those that have no secret in their paths."""
        self.secret: set[str] = set()
        """The hashes of contents that hold one."""
        self.stored: dict[str, str] = {}
        """The hashes of files that hold no secret and are among the blobs, by path."""
        self.erasures = ""
        """What had been erased from the blobs by then."""
        self.witness: str | None = None
        """A checkpoint that holds all of ``stored``, to be looked for before that is believed."""
        self.unsaved = 0

    def note_work(self, files: int, size: int = 0) -> None:
        """Work that the next run would have to do again."""
        self.unsaved += files * _BYTES_PER_FILE + size

    def load(self) -> None:
        """Before each use. This one lasts for a session, and has nothing to load."""

    @property
    def worth_saving(self) -> bool:
        return False

    def save(self, checkpoint: Checkpoint, root: str) -> None:
        """Only what bears on that checkpoint, whose hash is ``root``."""


class LastingFileCache(FileCache):
    def __init__(self, home: Path, workspace: Path, vault: Vault, reach: str) -> None:
        """``reach`` stands for what the task may read, which is all that it may store."""
        super().__init__()
        self._reach = reach
        self._folder, self._workspace, self._vault = home / FOLDER, os.fsencode(workspace), vault
        self._prefix = hashlib.sha256(self._workspace).hexdigest()[:16]
        self._loaded = False

    @cached_property
    def _file(self) -> Path:
        """The hash is a slow one, since the name could confirm a guess of a password."""
        sought = repr((_FORMAT, self._reach, self._vault.sought)).encode()
        name = hashlib.scrypt(sought, salt=self._workspace, n=2**11, r=8, p=1, dklen=8)
        return self._folder / f"{self._prefix}-{name.hex()}"

    def load(self) -> None:
        if self._loaded:
            return
        self._loaded = True
        with suppress(OSError, ValueError, TypeError, EOFError):
            if not any(self._folder.glob(f"{self._prefix}-*")):
                return
            _, checksum, content = self._file.read_bytes().split(b"\0", 2)
            if int(checksum) == zlib.crc32(content):
                files, self.contents, self.folders, *of_blobs = marshal.loads(content)
                self.files = KnownFiles(*files)
                self.secret, self.stored, self.erasures, self.witness = of_blobs
                os.utime(self._file)

    @property
    def worth_saving(self) -> bool:
        return self.unsaved >= _WORTH_SAVING

    def save(self, checkpoint: Checkpoint, root: str) -> None:
        self.unsaved, files, held = 0, self.files, checkpoint.contents
        contents = {
            prefix: inside
            for prefix, inside in self.contents.items()
            if not self._vault.finds_secret(
                os.fsencode("\n".join((prefix, *inside[2], *inside[4])))
            )
        }
        stored = {path: key for path, key in held.items() if self.stored.get(path) == key}
        plain = self.folders.intersection(checkpoint.folders)
        secret = self.secret.intersection(files.manifest.values())
        content = marshal.dumps(
            (tuple(files), contents, plain, secret, stored, self.erasures, root)
        )
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with NamedTemporaryFile(dir=self._folder, prefix="new-", delete=False) as new:
                new.write(b"%b\0%d\0%b" % (self._workspace, zlib.crc32(content), content))
            Path(new.name).replace(self._file)
        with suppress(OSError):
            _tidy(self._folder)


def _tidy(folder: Path) -> None:
    """Keep the few that were used last, of workspaces that are still there."""
    kept = 0
    for used, file in sorted(((f.stat().st_mtime, f) for f in folder.iterdir()), reverse=True):
        age = time.time() - used
        if file.name.startswith("new-"):  # Another run is writing it, or has failed to.
            wanted = age < 60
        else:
            with file.open("rb") as opened:
                workspace = opened.read(4097).partition(b"\0")[0]
            wanted = kept < _MOST_KEPT and age < _UNUSED_SECONDS and os.path.isdir(workspace)  # noqa: PTH112
            kept += wanted
        if not wanted:
            file.unlink(missing_ok=True)
