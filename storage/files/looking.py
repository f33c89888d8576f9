"""Looking at a project's files, which may be huge, closed, pipes or links to anywhere."""

import os
from pathlib import Path

from toedac.storage.files.decoding import decode

_MOST_BYTES = 2**20


def bytes_of(path: Path, most: int = _MOST_BYTES) -> bytes:
    """Its beginning. Empty unless it is a regular file that can be read."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(most)
    except (OSError, ValueError):
        pass
    return b""


def text_of(path: Path) -> str:
    """The first megabyte, with its line ends as they are."""
    return decode(bytes_of(path), "utf-8")


def within(path: Path, workspace: Path) -> Path | None:
    """Relative to the workspace, unless it or a link leads out. Its last part may be a link."""
    root = os.path.realpath(workspace)
    if "\0" in str(path) or not Path(os.path.realpath(path)).is_relative_to(root):
        return None
    place = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
    return place.relative_to(root) if place.is_relative_to(root) else Path()
