"""The name of the project that a folder belongs to."""

import os
from pathlib import Path

from toedac.domain.text import clean


def project_name(folder: Path) -> str:
    """Its repository's, which all worktrees share; or else its own."""
    root = next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), folder)  # noqa: PTH110
    return clean(_repository_of_worktree(root) or root.name) or "/"


def _repository_of_worktree(root: Path) -> str | None:
    """There `.git` is a file that names a folder, whose `commondir` names the repository."""
    try:
        own = root / _line(root / ".git").removeprefix("gitdir: ")
        common = Path(os.path.realpath(own / _line(own / "commondir")))
    except (OSError, ValueError):  # An ordinary checkout, or a submodule.
        return None
    return common.parent.name if common.name.startswith(".") else common.name.removesuffix(".git")


def _line(file: Path) -> str:
    if not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as opened:
        return os.fsdecode(opened.readline(4096)).rstrip("\r\n")
