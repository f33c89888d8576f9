"""A repository's worktrees: which folder of one stands for a folder of another."""

import os
from contextlib import suppress
from pathlib import Path

from toedac.experience.checkouts import root_of


def own_worktrees(home: Path) -> Path:
    """Where `--worktree` puts them."""
    return home / "worktrees"


def prefix_of(folder: Path) -> str:
    """What git puts before the paths of its files: nothing, or a path that ends in a slash."""
    root = root_of(folder) or folder
    return "" if root == folder else f"{folder.relative_to(root)}/"


def shared_by_worktree(root: Path) -> Path | None:
    """There `.git` is a file that names a folder, whose `commondir` names the repository."""
    try:
        own = root / _line(root / ".git").removeprefix("gitdir: ")
        return Path(os.path.realpath(own / _line(own / "commondir")))
    except (OSError, ValueError):  # An ordinary checkout, or a submodule.
        return None


def counterpart(folder: Path, place: Path) -> Path | None:
    """The same folder in the worktree that holds ``place``; None if no worktree of its own does."""
    folder, place = Path(os.path.realpath(folder)), Path(os.path.realpath(place))
    if (root := root_of(folder)) and (repository := _repository(root)):
        for other in (place, *place.parents):  # The nearest checkout may be a submodule.
            if _repository(other) == repository:
                return other / folder.relative_to(root)
    return None


def counterparts(folder: Path) -> list[Path]:
    """The same folder in each checkout of its repository."""
    shared = (root := root_of(folder)) and _repository(root)
    roots = [shared.parent] if shared else []
    for file in shared.glob("worktrees/*/gitdir") if shared else ():
        with suppress(OSError, ValueError):
            roots.append((file.parent / _line(file)).parent)
    return [found for root in roots if (found := counterpart(folder, root))]


def in_main_checkout(path: Path) -> Path:
    shared = (root := root_of(path.parent)) and shared_by_worktree(root)
    return (shared and counterpart(path, shared.parent)) or path


def is_tucked_worktree(workspace: Path, folder: str) -> bool:
    """One within a hidden folder, as in .claude/worktrees, is no part of the workspace."""
    hidden = "/." in f"/{folder}".rpartition("/")[0]
    return hidden and shared_by_worktree(workspace / folder) is not None


def in_tucked_worktree(workspace: Path, path: str) -> bool:
    folders = (path[:end] for end, letter in enumerate(path) if letter == "/")
    return any(is_tucked_worktree(workspace, folder) for folder in folders)


def _repository(root: Path) -> Path | None:
    try:
        own = root / ".git"
        own = own if own.is_dir() else root / _line(own).removeprefix("gitdir: ")
        return shared_by_worktree(root) or Path(os.path.realpath(own))
    except (OSError, ValueError):
        return None


def _line(file: Path) -> str:
    if not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as opened:
        return os.fsdecode(opened.readline(4096)).rstrip("\r\n")
