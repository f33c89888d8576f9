"""The state of a workspace: a manifest of paths and hashes."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from toedac.domain.checkpoint import Manifest
from toedac.domain.state import TaskState
from toedac.domain.text import pack_path, unpack_path
from toedac.execution.ignoring import Ignores, ignores_at
from toedac.execution.patterns import Patterns
from toedac.execution.secrets import Unrevealable, Vault
from toedac.execution.worktrees import is_tucked_worktree

# What running tests leaves behind is no change, even among protected files.
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".git"}
_IGNORED = {"node_modules", ".venv", "venv", ".tox", "site-packages"}
MAX_UNPROTECTED_FILES = 50_000
MAX_UNPROTECTED_BYTES = 16 * 2**20
_SETTLED_NS = 2 * 10**9


class FoundFile(NamedTuple):
    path: str
    hash: str
    ignored: bool
    size: int = 0
    mode: int = 0
    link: str | None = None


@dataclass
class Walk:
    """What a workspace holds, by the keys of its manifest."""

    files: dict[str, FoundFile] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    """Why git's word on what is ignored is lacking."""
    ignored: list[str] = field(default_factory=list)
    """The paths of ignored files and folders, without what is in those folders."""

    @property
    def manifest(self) -> Manifest:
        return {key: self.files[key].hash for key in sorted(self.files)}


class Workspace:
    def __init__(self, folder: Path, home: Path, vault: Vault) -> None:
        self.folder = folder
        self.confined = False
        """Whether links are never followed out of the folder, even to protect what is there."""
        self._home, self._vault = str(home.resolve()), vault
        self._owners = self._checkers = self._placed = self._watched = Patterns(())
        self._hashes: dict[str, tuple[tuple[int, ...], str]] = {}
        self._largest: float = MAX_UNPROTECTED_BYTES

    @classmethod
    def of(cls, state: TaskState, home: Path, vault: Vault) -> "Workspace":
        workspace = cls(Path(unpack_path(state.workspace)), home, vault)
        workspace.confined = state.trace.opened
        if limits := state.spec.checkpoints:
            workspace._largest = max(MAX_UNPROTECTED_BYTES, limits.file_mb * 2**20)
        if start := state.baseline:
            workspace.guard(start.protect, start.checkers, start.watched)
        return workspace

    def at(self, folder: Path) -> "Workspace":
        """Another checkout, with the same files protected."""
        other = copy(self)
        other.folder, other._hashes = folder, {}
        return other

    def guard(
        self, protect: Sequence[str], checkers: Sequence[str], watched: Sequence[str]
    ) -> None:
        self._owners, self._checkers = self.patterns(protect), self.patterns(checkers)
        self._placed = self.patterns([pattern for pattern in checkers if pattern[0] == "/"])
        self._watched = self.patterns([pattern for pattern in watched if pattern[0] in "/!"])

    def patterns(self, masked: Sequence[str]) -> Patterns:
        return Patterns([self.path(pattern) for pattern in masked])

    def path(self, key: str) -> str:
        """The real path behind a manifest's key, in which a secret may be masked."""
        with suppress(Unrevealable):
            key = self._vault.reveal(key)
        return unpack_path(key)

    def manifest(self, pinned: Iterable[Path] = ()) -> Manifest:
        return self.walk(pinned).manifest

    def walk(self, pinned: Iterable[Path] = ()) -> Walk:
        """Ignore files are honoured, except for protected files and the ``pinned`` ones."""
        walk = Walk()
        found = walk.files
        unvisited: list[tuple[str, Ignores | None, bool]] = [("", None, False)]
        linked: set[Path] = set()
        while unvisited:
            prefix, ignores, skipped = unvisited.pop()
            if not (ignores and skipped):
                ignores = ignores_at(self.folder, prefix, ignores, walk.doubts)
            for entry in self._entries(prefix):
                path = prefix + entry.name
                descend = entry.is_dir(follow_symlinks=False)
                if descend and is_tucked_worktree(self.folder, path):
                    continue
                ignored = skipped or entry.name in _IGNORED or len(found) >= MAX_UNPROTECTED_FILES
                ignored = ignored or ignores.ignores(path + "/" * descend)
                if ignored and not skipped:
                    walk.ignored.append(path)
                guarded = self._owners.may_match_under(f"{path}/")
                if descend:
                    guarded |= is_own(path) and self._checkers.may_match_under(f"{path}/")
                    if not ignored and (key := self.key(path)) == pack_path(path):
                        with suppress(OSError):
                            walk.folders[key] = entry.stat().st_mode & 0o777
                else:
                    protected = self.protects(path)
                    if protected or not ignored or self._watched.match(path):
                        found[self.key(path)] = self._look(path, protected, ignored)
                    guarded |= entry.is_symlink() and self._placed.may_match_under(f"{path}/")
                    follow = guarded and self._may_follow(Path(entry.path))
                    descend, ignored = follow and _links_to_new_folder(entry, linked), True
                if descend and (guarded or not ignored):
                    unvisited.append((f"{path}/", ignores, ignored))
        for file in pinned:
            if file.is_relative_to(self.folder) and file.is_file():
                path = str(file.relative_to(self.folder))
                found.setdefault(self.key(path), self._look(path, self.protects(path), True))
        return walk

    def protects(self, path: str, checkers: bool = True) -> bool:
        return self._owners.match(path) or (
            checkers and self._checkers.match(path) and is_own(path)
        )

    def _may_follow(self, link: Path) -> bool:
        return not self.confined or Path(os.path.realpath(link)).is_relative_to(self.folder)

    def look(self, path: str) -> FoundFile:
        return self._look(path, self.protects(path), ignored=False)

    def key(self, path: str) -> str:
        return self._vault.mask(pack_path(path))

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.folder / prefix) as entries:
                kept = [e for e in entries if e.name not in CACHES and e.path != self._home]
        except OSError:
            return []
        return sorted(kept, key=lambda entry: entry.name)

    def _look(self, path: str, protected: bool, ignored: bool) -> FoundFile:
        file, link = self.folder / path, None
        try:
            info = file.lstat()
            if stat.S_ISLNK(info.st_mode):
                link = str(file.readlink())
                if not (protected and file.is_file() and self._may_follow(file)):
                    return FoundFile(path, f"link:{self.key(link)}", ignored, link=link)
                info = file.stat()
            digest = self._hash(path, info, protected)
        except OSError:
            return FoundFile(path, "unreadable", ignored, link=link)
        return FoundFile(path, digest, ignored, info.st_size, info.st_mode & 0o777, link)

    def _hash(self, path: str, info: os.stat_result, protected: bool) -> str:
        if not stat.S_ISREG(info.st_mode):
            return "special"
        if info.st_size > self._largest and not protected:
            return f"large:{info.st_size}:{info.st_mtime_ns}"
        stamp = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        if (known := self._hashes.get(path)) and known[0] == stamp:
            return known[1]
        with (self.folder / path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        # A file written just now could change again within the same tick of the clock.
        if time.time_ns() - info.st_ctime_ns > _SETTLED_NS:
            self._hashes[path] = (stamp, digest)
        return digest


def is_own(path: str) -> bool:
    """Installed packages bring checker configuration of their own, which is not the project's."""
    return _IGNORED.isdisjoint(path.split("/"))


def _links_to_new_folder(entry: os.DirEntry[str], seen: set[Path]) -> bool:
    link = Path(entry.path)
    if not link.is_dir() or (target := link.resolve()) in seen or link.is_relative_to(target):
        return False
    seen.add(target)
    return True
