"""The files that the runner and one sandbox pass to each other, at the same path on both sides."""

import fcntl
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from toedac.storage.files.runtime import runtime_dir

# A folder this new may belong to a runner that is about to lock it.
_NEW_SECONDS = 60


class Exchange:
    def __init__(self) -> None:
        parent = runtime_dir("sandboxes").resolve()
        for other in parent.iterdir():
            _remove_if_abandoned(other)
        self._folder = Path(mkdtemp(dir=parent))
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.scratch = self._folder / "scratch"
        self.outputs = self._folder / "outputs"
        self.blank = self._folder / "blank"
        self.scratch.mkdir()
        self.outputs.mkdir()
        self.blank.touch()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        lock = os.open(folder, os.O_RDONLY)
        try:
            if os.fstat(lock).st_mtime < time.time() - _NEW_SECONDS:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
        finally:
            os.close(lock)
