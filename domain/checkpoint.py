"""A workspace at one moment: its manifest, and what it takes to put its files back."""

from collections.abc import Mapping
from itertools import filterfalse
from typing import Literal

from pydantic import Field, field_serializer

from toedac.domain.base import Model

Omission = Literal["secret", "too large", "over the total", "ignored", "unreadable", "purged"]
Manifest = dict[str, str]
FILE_MODE = 0o644
UNREADABLE, LARGE = "unreadable", "large:"
"""In a manifest, in place of a hash. A large file's size and time follow."""


class CheckpointLimits(Model):
    """Which of the workspace's files are stored, so that the task can be forked."""

    enabled: bool = True
    """Whether files are stored at all. Their paths and hashes always are."""
    file_mb: float = Field(default=8, gt=0, le=256)
    """Larger files are left out."""
    total_mb: float = Field(default=128, gt=0, le=2**20)
    """What one checkpoint may hold. The largest files are left out first."""


class Checkpoint(Model):
    """It is stored as a blob, and so is each of its files, under the hash in the manifest."""

    files: dict[str, str]
    """The manifest: by path, a hash, or a word for what has none."""
    stored: bool = False
    """Whether the files' contents were stored."""
    modes: dict[str, int] = Field(default_factory=dict)
    """Permissions other than 644."""
    links: dict[str, str] = Field(default_factory=dict)
    """Symbolic links, with what they point to."""
    folders: dict[str, int] = Field(default_factory=dict)
    """Folders with their permissions, the empty ones too."""
    left_out: dict[str, Omission] = Field(default_factory=dict)
    """Files of the manifest that were not stored, and why."""
    guarded: dict[str, str] = Field(default_factory=dict)
    """Protected files that had changed already, with their first hash; empty for an added one."""
    ignored: frozenset[str] = frozenset()
    """Ignored files and folders that were there. Only where a stretch of work begins or ends."""

    cut_short: bool = Field(default=False, exclude=True)
    """Whether files may be lacking without a word: release 0.1.0 stopped listing at 50,000."""

    @field_serializer("ignored")
    def _in_order(self, ignored: frozenset[str]) -> list[str]:
        return sorted(ignored)

    @property
    def manifest(self) -> dict[str, str]:
        """What later states are compared with."""
        if not self.guarded:
            return self.files
        return {path: found for path, found in (self.files | self.guarded).items() if found}

    @property
    def contents(self) -> dict[str, str]:
        """The blob of each stored file."""
        files = self.files.items() if self.stored else ()
        return {p: key for p, key in files if p not in self.left_out and p not in self.links}

    def overlooks(self, path: str) -> bool:
        """Whether a file could have been there without being in the manifest."""
        if path in self.files:
            return False
        folders = (".", *(path[:end] for end, letter in enumerate(path) if letter == "/"))
        return self.cut_short or any(self.files.get(each) == UNREADABLE for each in folders)

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


def changes(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, str]:
    differing = [path for path, found in after.items() if before.get(path) != found]
    return {
        path: "added" if path not in before else "deleted" if path not in after else "changed"
        for path in sorted((*differing, *filterfalse(after.__contains__, before)))
    }


def blind_spots(then: Checkpoint, now: Checkpoint) -> dict[str, str]:
    """The files of which the two cannot tell whether they are alike, and why."""
    found = {}
    for path in then.files.keys() | now.files.keys():
        old, new = then.files.get(path), now.files.get(path)
        if (old and new and UNREADABLE in (old, new)) or now.overlooks(path):
            found[path] = "unreadable"
        elif then.overlooks(path):
            limit = "beyond the 50,000 files that release 0.1.0 listed"
            found[path] = limit if then.cut_short else "its folder was unreadable"
        elif old and old == new and old.startswith(LARGE):
            found[path] = "too large to hash; its size and time are the same"
    return found


def listed(changed: dict[str, str]) -> list[str]:
    """Changes as people and models are told them."""
    return [f"{path} ({how})" for path, how in changed.items()]
