"""Finding the git checkout that holds a folder."""

import os
from pathlib import Path


def root_of(folder: Path) -> Path | None:
    """The nearest folder with a `.git`, which git itself may yet refuse."""
    return next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)
