"""Git checkouts and worktrees, as the files in `.git` describe them. git itself is not run."""

import os
from contextlib import suppress
from pathlib import Path


def root_of(folder: Path) -> Path | None:
    """The nearest folder with a `.git`, which git itself may yet refuse."""
    return next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)


def git_folder(root: Path) -> Path:
    """In a linked worktree or a submodule, `.git` is a file that names it."""
    return root / (_line(root / ".git").removeprefix("gitdir: ") or ".git")


def common_folder(own: Path) -> Path:
    """What all worktrees of a repository share, given the git folder of one."""
    return own / _line(own / "commondir")


def linked_worktrees(common: Path) -> list[Path]:
    """The root of each that the repository knows, whether or not it is still there."""
    files = common.glob("worktrees/*/gitdir") if _is_folder(common) else ()
    return [(file.parent / line).parent for file in files if (line := _line(file))]


def own_worktrees(home: Path) -> Path:
    """Where `--worktree` puts them."""
    return home / "worktrees"


def prefix_of(folder: Path) -> str:
    """What git puts before the paths of its files: nothing, or a path that ends in a slash."""
    root = root_of(folder) or folder
    return "" if root == folder else f"{folder.relative_to(root)}/"


def shared_by_worktree(root: Path) -> Path | None:
    """The common folder. None for an ordinary checkout, or a submodule."""
    own = git_folder(root)
    if own == root / ".git" or (common := common_folder(own)) == own:
        return None
    return Path(os.path.realpath(common))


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
    roots = [shared.parent, *linked_worktrees(shared)] if shared else []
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
    own = git_folder(root)
    if own == root / ".git" and not _is_folder(own):
        return None
    return shared_by_worktree(root) or Path(os.path.realpath(own))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  Path.is_dir raises for a name that is too long.


def _line(file: Path) -> str:
    """Empty unless it is a regular file whose first line could be a path."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                line = os.fsdecode(opened.readline(4096)).rstrip("\r\n")
            return "" if "\0" in line else line
    return ""
