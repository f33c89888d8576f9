"""The state of a workspace: a manifest of paths and hashes."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from pathlib import Path

from toedac.domain.checkpoint import LARGE, UNREADABLE, Manifest
from toedac.domain.state import TaskState
from toedac.domain.text import pack_path, unpack_path
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.vault import Unrevealable, Vault
from toedac.execution.workspace.filecache import FileCache, KnownFiles
from toedac.execution.workspace.hashing import (
    MODE,
    SETTLED_NS,
    SIZE,
    FoundFile,
    Stamp,
    hash_of,
    stamp_of,
)
from toedac.execution.workspace.listing import INSTALLED, Lister, PathsFound

MAX_UNPROTECTED_BYTES = 16 * 2**20


@dataclass
class Walk:
    """What a workspace holds, by the keys of its manifest."""

    manifest: Manifest
    """A folder that cannot be listed is in it too, as unreadable."""
    stamps: dict[str, Stamp]
    """Of the regular files that are not ignored and whose keys are their paths: nearly all."""
    others: dict[str, FoundFile]
    folders: dict[str, int]
    doubts: list[str]
    """Why git's word on what is ignored is lacking."""
    ignored: list[str]
    """The paths of ignored files and folders, without what is in those folders."""

    @property
    def unignored(self) -> list[str]:
        return [*self.stamps, *(key for key, file in self.others.items() if not file.ignored)]

    def file(self, key: str) -> FoundFile:
        if (stamp := self.stamps.get(key)) is None:
            return self.others[key]
        return FoundFile(key, self.manifest[key], False, stamp[SIZE], stamp[MODE] & 0o777)


class Workspace:
    def __init__(self, folder: Path, home: Path, vault: Vault) -> None:
        self.folder = folder
        self.confined = False
        """Whether links are never followed out of the folder, even to protect what is there."""
        self.cache = FileCache()
        self.heed: Callable[[], None] = lambda: None
        """Called all through a walk, and raises if that must end."""
        self._home, self._vault = str(home.resolve()), vault
        self._owners = self._checkers = self._placed = self._watched = Patterns(())
        self._gated: Patterns | None = Patterns(())
        """What the next walk must not take from the cache. After that, the cache is its own."""
        self._read: dict[str, FoundFile] = {}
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
        other.folder, other.cache, other._read = folder, FileCache(), {}
        return other

    def guard(
        self, protect: Sequence[str], checkers: Sequence[str], watched: Sequence[str]
    ) -> None:
        self._owners, self._checkers = self.patterns(protect), self.patterns(checkers)
        self._placed = self.patterns([pattern for pattern in checkers if pattern[0] == "/"])
        self._watched = self.patterns([pattern for pattern in watched if pattern[0] in "/!"])
        # An agent may be able to write the cache, so it has no say on what completion depends on.
        self._gated = self.patterns([p for p in (*protect, *checkers, *watched) if p[0] != "!"])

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
        self.cache.load()
        gated, follows = self._gated, partial(self._leads_to_protected, seen=set())
        lister = Lister(self.folder, self._home, self._may_protect_under, follows, self.heed)
        listed = lister.listing({} if gated else self.cache.contents)
        then, stamps = self.cache.files, listed.files
        others = self._look_at_others(listed, pinned)
        stale = {path for path, stamp in stamps.items() if then.stamps.get(path) != stamp}
        stale.update(file.path for file in others.values() if file.path in stamps)
        if gated is not None:
            stale.update(path for path, stamp in stamps.items() if stamp[SIZE] > self._largest)
            stale.update(path for path in (stamps if gated else ()) if self._heeded(gated, path))
        self.cache.files = now = self._look_again(sorted(stale), then, stamps, others)
        self.cache.note_work(len(listed.contents.keys() - self.cache.contents.keys()) // 4)
        self.cache.contents = listed.contents
        if self._gated is gated:
            self._gated = None
        folders = self._folders(listed)
        return Walk(now.manifest, stamps, others, folders, listed.doubts, listed.ignored)

    def _heeded(self, patterns: Patterns, path: str) -> bool:
        self.heed()
        return patterns.may_match(path)

    def _look_again(
        self,
        stale: list[str],
        then: KnownFiles,
        stamps: dict[str, Stamp],
        others: dict[str, FoundFile],
    ) -> KnownFiles:
        """Those of the ``stale`` files that turn out not to be ordinary move to the ``others``."""
        manifest, unsettled = dict(then.manifest), dict[str, Stamp]()
        for path in stale:
            self.heed()
            key, file = self.key(path), self.look(path)
            if key != path or file.link is not None or not file.stamp:
                del stamps[path]
                others[key] = file
                continue
            if not file.settled:
                unsettled[path] = ()
            elif then.stamps.get(path) != file.stamp:
                self.cache.note_work(1, file.size)
            others.pop(key, None)
            stamps[path], manifest[path] = file.stamp, file.hash
        manifest.update((key, file.hash) for key, file in others.items())
        for key in set(filterfalse(stamps.__contains__, manifest)) - others.keys():
            del manifest[key]
        if (keys := sorted(manifest)) != list(manifest):
            manifest = {key: manifest[key] for key in keys}
        return KnownFiles(stamps | unsettled, manifest)

    def pinned(self, files: Iterable[Path]) -> dict[str, FoundFile]:
        """Those of them that are files of the workspace. The cache has no say."""
        inside = (file for file in files if file.is_relative_to(self.folder) and file.is_file())
        paths = (str(file.relative_to(self.folder)) for file in inside)
        return {self.key(path): self._look(path, self.protects(path), True) for path in paths}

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

    def _look_at_others(self, listed: PathsFound, pinned: Iterable[Path]) -> dict[str, FoundFile]:
        found = self.pinned(pinned)
        for path in listed.ignored_files:
            self.heed()
            if (protected := self.protects(path)) or self._watched.match(path):
                found[self.key(path)] = self._look(path, protected, True)
        for path, ignored in listed.unreadable.items():
            if not ignored or self.protects(f"{path}/"):
                found[self.key(path)] = FoundFile(path, UNREADABLE, ignored)
        return found

    def _folders(self, listed: PathsFound) -> dict[str, int]:
        """But for those with a secret in their paths."""
        folders = dict(listed.folders)
        for path in sorted(folders.keys() - self.cache.folders):
            if (key := self.key(path)) == path:
                self.cache.folders.add(path)
                continue
            mode = folders.pop(path)
            folders |= {key: mode} if key == pack_path(path) else {}
        return dict(sorted(folders.items()))

    def _may_protect_under(self, path: str) -> bool:
        return self._owners.may_match_under(f"{path}/") or (
            is_own(path) and self._checkers.may_match_under(f"{path}/")
        )

    def _leads_to_protected(self, path: str, seen: set[Path]) -> bool:
        guarded = any(each.may_match_under(f"{path}/") for each in (self._owners, self._placed))
        link = self.folder / path
        return guarded and self._may_follow(link) and _links_to_new_folder(link, seen)

    def _look(self, path: str, protected: bool, ignored: bool) -> FoundFile:
        file, link, now = self.folder / path, None, time.time_ns()
        try:
            info = file.lstat()
            if stat.S_ISLNK(info.st_mode):
                link = str(file.readlink())
                if not (protected and file.is_file() and self._may_follow(file)):
                    return FoundFile(path, f"link:{self.key(link)}", ignored, link=link)
                info = file.stat()
            size, stamp, settled = info.st_size, None, now - info.st_ctime_ns > SETTLED_NS
            if not stat.S_ISREG(info.st_mode):
                digest = "special"
            elif size > self._largest and not protected:
                digest = f"{LARGE}{size}:{info.st_mtime_ns}"
            elif (known := self._read.get(path)) and known.stamp == stamp_of(info):
                digest, stamp = known.hash, known.stamp
            else:
                digest, stamp = hash_of(file, size, self.heed), stamp_of(info)
        except OSError:
            return FoundFile(path, UNREADABLE, ignored, link=link)
        found = FoundFile(path, digest, ignored, size, info.st_mode & 0o777, link, stamp, settled)
        if settled:
            self._read[path] = found
        return found


def is_own(path: str) -> bool:
    """Installed packages bring checker configuration of their own, which is not the project's."""
    return INSTALLED.isdisjoint(path.split("/"))


def _links_to_new_folder(link: Path, seen: set[Path]) -> bool:
    if not os.path.isdir(link):  # noqa: PTH112  Path.is_dir can raise.
        return False
    if (target := link.resolve()) in seen or link.is_relative_to(target):
        return False
    seen.add(target)
    return True
