"""A project's installed packages as they were at a past moment: today's, less what came later."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from toedac.execution.rebuilding.moving import Relocation

VIRTUAL_ENVIRONMENTS = (".venv", "venv")
_FOLDERS = (*VIRTUAL_ENVIRONMENTS, "node_modules")
_INSTALLS = re.compile(
    r"\b(?:venv|virtualenv|node_modules|(?:uv|poetry|pdm|pipenv) (?:sync|install|run|add|pip)"
    r"|(?:npm|pnpm|bun) (?:ci|i|install|add)|yarn)\b"
)
_NAMING_THEIR_PLACE = ("bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*")
_LARGEST_SCRIPT = 2**20


def installs_packages(command: str) -> bool:
    """Whether it looks like one that makes or fills such a folder."""
    return bool(_INSTALLS.search(command))


def package_folders(workspace: Path, folders: Iterable[str]) -> Iterator[Path]:
    """Those that the workspace has today, at its top or in these folders, as relative paths."""
    for folder in ("", *folders):
        places = (Path(folder, name) for name in _FOLDERS)
        yield from (place for place in places if os.path.isdir(workspace / place))  # noqa: PTH112


def distributions(workspace: Path, ignored: Iterable[str]) -> Iterator[str]:
    """The Python packages that are installed in any of these folders, by their metadata's path."""
    for folder in (path for path in ignored if Path(path).name in VIRTUAL_ENVIRONMENTS):
        found = (workspace / folder).glob("lib/*/site-packages/*.dist-info")
        yield from (str(path.relative_to(workspace)) for path in found)


def copy_as_of(
    source: Path,
    target: Path,
    moment: datetime,
    move: Relocation,
    then: Iterable[Path],
    look: Callable[[], None],
) -> bool:
    """False, with nothing copied, if the folder has been made since.

    What is known to have been there ``then`` is kept, though it was installed again later.
    """
    from importlib.metadata import PathDistribution

    known = (PathDistribution(path) for path in then if path.suffix == ".dist-info")
    kept = {os.path.normpath(file.locate()) for each in known for file in each.files or ()}

    def later(folder: str, names: list[str]) -> list[str]:
        look()
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if str(path) not in kept and _came_after(path, moment)]

    if source.name in VIRTUAL_ENVIRONMENTS and _came_after(source / "pyvenv.cfg", moment):
        return False
    shutil.copytree(source, target, symlinks=True, ignore=later)
    # Python would take what is left of a later package for a namespace package.
    for folder, _, _ in os.walk(target, topdown=False):
        with suppress(OSError):
            Path(folder).rmdir()
    for file in (file for pattern in _NAMING_THEIR_PLACE for file in target.glob(pattern)):
        if not file.is_symlink() and file.is_file() and file.stat().st_size < _LARGEST_SCRIPT:
            _readdress(file, Relocation(source.resolve(), target), move)
    return target.exists()


def _came_after(path: Path, moment: datetime) -> bool:
    """A file that is linked from an installer's cache keeps the time that it has there."""
    try:
        info = path.lstat()
    except OSError:
        return True
    if not (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
        return not stat.S_ISDIR(info.st_mode)  # A pipe or a socket cannot be copied.
    return (info.st_ctime if info.st_nlink > 1 else info.st_mtime) > moment.timestamp()


def _readdress(file: Path, *moves: Relocation) -> None:
    """Or the copy's `pip` would install into the original."""
    text = moved = os.fsdecode(file.read_bytes())
    for move in moves:
        moved = move.there(moved)
    if moved != text and "\0" not in text:
        file.write_bytes(os.fsencode(moved))
