"""Writing files and folders so that nothing unfinished stays, however the process ends."""

import fcntl
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from toedac.storage.files.disks import needing_space

# It goes on to tidy if its input ends without that word, as when this process is killed.
_WAIT = "trap '' HUP INT TERM; read -r word; [ \"$word\" = keep ] && exit; "
_EMPTY_FOLDER = (
    r"find . ! -name . -type d ! -perm -700 -exec chmod u+rwx {} \; ; find . ! -name . -delete; "
    'rmdir -- "$@"'
)
_UNLOCKED_SECONDS = 60


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file that takes that name once it is whole."""
    _remove_abandoned(path.parent)
    draft = path.with_name(f".toedac-{os.urandom(6).hex()}.part")
    with (
        _janitor('rm -f -- "$1"', path.parent, [draft.name]),
        os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file,
    ):
        with suppress(OSError):  # Not every file system has locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield file
        file.flush()
        os.fsync(file.fileno())
        draft.replace(path)


def write_whole(path: Path, content: bytes, holds: str) -> None:
    """A file that is there already is not lost to a disk that cannot take its successor."""
    with needing_space(path, holds):
        if path.is_symlink() or (path.exists() and not path.is_file()):  # Such as /dev/stdout.
            path.write_bytes(content)
            return
        with replacing(path) as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            file.write(content)


@contextmanager
def filling(folder: Path, made: Sequence[Path]) -> Iterator[None]:
    """Unless the block completes, the folder is emptied, and those in ``made`` are removed."""
    with _janitor(_EMPTY_FOLDER, folder, [str(path.absolute()) for path in made]):
        yield


@contextmanager
def _janitor(script: str, folder: Path, arguments: Sequence[str]) -> Iterator[None]:
    """A process of its own runs the script in the folder, unless the block completes."""
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT + script, "toedac-janitor", *arguments],
        cwd=folder,
        env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def tidy_and_die(number: int, _: object) -> None:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)
        janitor.communicate(b"\n")
        signal.raise_signal(number)

    # So that whoever sent the signal finds it tidy as soon as this process has gone.
    on_main = threading.current_thread() is threading.main_thread()
    ending = (signal.SIGTERM, signal.SIGHUP) if on_main else ()
    caught = [number for number in ending if signal.getsignal(number) is signal.SIG_DFL]
    word = b"\n"
    try:
        for number in caught:
            signal.signal(number, tidy_and_die)
        yield
        word = b"keep\n"
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        janitor.communicate(word)


def _remove_abandoned(folder: Path) -> None:
    """What a power cut has left. A writer locks its draft before the first byte."""
    for draft in folder.glob(".toedac-*.part"):
        flags = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), os.fdopen(os.open(draft, flags), "rb") as file:
            found = os.fstat(file.fileno())
            begun = found.st_size or found.st_mtime < time.time() - _UNLOCKED_SECONDS
            if begun and found.st_uid == os.geteuid():
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()
