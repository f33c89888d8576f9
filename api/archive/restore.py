"""Putting a checkpoint's files into a new folder, and nowhere else."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toedac.domain.checkpoint import FILE_MODE, Checkpoint, Omission
from toedac.domain.errors import BadInput, Unreadable
from toedac.domain.text import shorten, unpack_path
from toedac.storage.blobs import Blobs
from toedac.storage.files.disks import needing_space
from toedac.storage.files.drafts import filling


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """It must be empty or absent, and is so again if filling it fails."""
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with needing_space(folder, "the new folder"):
            folder.mkdir(parents=True, exist_ok=True)
        empty = not any(folder.iterdir())
    except OSError as error:
        why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"cannot write to {folder}: {why}") from None
    if not empty:
        raise BadInput(f"{folder} is not empty; name a new or an empty folder")
    with needing_space(folder, "the new folder"), filling(folder, missing):
        yield


def restore(checkpoint: Checkpoint, blobs: Blobs, folder: Path) -> dict[str, Omission]:
    """Returns the files of its manifest that could not be put back, and why."""
    contents = checkpoint.contents
    places = {k: _inside(folder, k) for k in (*checkpoint.folders, *contents, *checkpoint.links)}
    holders: dict[str, list[str]] = defaultdict(list)
    for key, blob in contents.items():
        holders[blob].append(key)
    try:
        # Links come last, so that nothing can be written through one.
        for key, place in places.items():
            (place if key in checkpoint.folders else place.parent).mkdir(
                parents=True, exist_ok=True
            )
        for blob, content in blobs.each(holders):
            for key in holders.pop(blob):
                with places[key].open("xb") as file:
                    os.fchmod(file.fileno(), checkpoint.modes.get(key, FILE_MODE) & 0o777)
                    file.write(content)
        for key, target in checkpoint.links.items():
            places[key].symlink_to(unpack_path(target))
    except (FileExistsError, NotADirectoryError, ValueError) as error:
        raise Unreadable(f"the checkpoint's files do not fit together here: {error}") from None
    for key in sorted(checkpoint.folders, reverse=True):
        places[key].chmod(checkpoint.folders[key] & 0o777)
    purged: dict[str, Omission] = {key: "purged" for keys in holders.values() for key in keys}
    return checkpoint.left_out | purged


def _inside(folder: Path, key: str) -> Path:
    """An imported checkpoint may name any path. A `.git` of its own could make git run things."""
    parts = unpack_path(key).split("/")
    if any(part.lower() in ("", ".", "..", ".git") or "\0" in part for part in parts):
        raise Unreadable(f'the checkpoint names "{shorten(key)}", which is no path of a workspace')
    return folder.joinpath(*parts)
