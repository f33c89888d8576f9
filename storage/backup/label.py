"""The last line of a backup, which pg_restore ignores: what it holds, and its checksum."""

import os
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, ValidationError

from toedac.domain.errors import BadInput, Unreadable

FORMAT = 1
ARCHIVE_START = b"PGDMP"
CHUNK = 2**20
_MARK = b"\ntoedac backup "


class Label(BaseModel):
    """A later format may add fields."""

    format: int
    release: str
    migration: int
    events: int
    """When the backup began."""
    pgvector_schema: str
    sha256: str
    """Of all that comes before the label."""

    def encode(self) -> bytes:
        return _MARK + self.model_dump_json().encode() + b"\n"


def find_label(file: BinaryIO) -> tuple[Label, int] | None:
    """The label, and the size of the archive before it."""
    start = file.seek(max(0, os.fstat(file.fileno()).st_size - 4096))
    before, mark, text = file.read().rpartition(_MARK)
    try:
        return (Label.model_validate_json(text), start + len(before)) if mark else None
    except ValidationError:
        return None


def checked_label(file: BinaryIO, path: Path) -> Label:
    """Reads the whole file, and refuses one that is not whole."""
    start = file.read(len(ARCHIVE_START))
    if (found := find_label(file)) is None:
        if not start:
            raise Unreadable(f"{path} is empty")
        if not ARCHIVE_START.startswith(start):
            raise BadInput(f"{path} is not a backup of toedac; `toedac db backup` writes one")
        raise Unreadable(
            f"{path} lacks the label that ends a backup: it was cut short, "
            "or it is a PostgreSQL dump that `toedac db backup` did not write"
        )
    (label, left), checksum = found, sha256()
    if label.format > FORMAT:
        raise from_newer_release(path, label, f"format {label.format}")
    file.seek(0)
    while chunk := file.read(min(left, CHUNK)):
        checksum.update(chunk)
        left -= len(chunk)
    if checksum.hexdigest() != label.sha256:
        raise Unreadable(f"{path} is damaged: it does not match its checksum; use another copy")
    return label


def from_newer_release(path: Path, label: Label, sign: str) -> Unreadable:
    return Unreadable(
        f"{path} is from a newer release of toedac ({label.release}; {sign}); upgrade toedac"
    )
