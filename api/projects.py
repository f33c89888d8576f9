"""The name of the project that a folder belongs to."""

from pathlib import Path

from toedac.domain.text import clean
from toedac.storage.files.checkouts import root_of, shared_by_worktree


def project_name(folder: Path) -> str:
    """Its repository's, which all worktrees share; or else its own."""
    root = root_of(folder) or folder
    if shared := shared_by_worktree(root):
        root = shared.parent if shared.name.startswith(".") else shared
        return clean(root.name.removesuffix(".git") if root == shared else root.name) or "/"
    return clean(root.name) or "/"
