"""Folders for copies of workspaces. None outlasts its process, even after kill -9."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from toedac.execution.processes.identity import end_family

_PREFIX = "toedac-trial-"
# It sweeps if its input ends without a line, as when the process that writes it is killed.
_SWEEPER = ("/bin/sh", "-c", 'read -r _ || exec "$0" -m "$1"', sys.executable, __name__)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Processes that carry its name as a mark do not outlast it either."""
    _sweep()
    # It gets its name once it is held, so that nobody takes it for abandoned.
    made = Path(mkdtemp(prefix=f".{_PREFIX}")).resolve()
    with _held(made), _swept_if_killed(made.parent):
        folder = made.rename(made.with_name(made.name[1:]))
        try:
            yield folder
        finally:
            remove(folder)


@contextmanager
def _swept_if_killed(place: Path) -> Iterator[None]:
    sweeper = subprocess.Popen(
        _SWEEPER,
        cwd="/",
        env=os.environ | {"TMPDIR": str(place)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        sweeper.communicate(b"\n")


def _sweep() -> None:
    for abandoned in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _held(abandoned):
            end_family(abandoned.name)
            remove(abandoned)


def copy(source: Path, target: Path) -> None:
    command = ["cp", "-a", "--", str(source), str(target)]
    ran = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    if ran.returncode:
        raise OSError(ran.stderr.partition("\n")[0])


def remove(folder: Path) -> None:
    """With what is in read-only folders too. It may be absent."""
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(descriptor).st_uid != os.getuid():
            raise PermissionError(f"{folder} is another user's")
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


if __name__ == "__main__":
    _sweep()
