"""Going through a workspace's folders. No file is read, and no link is followed unasked."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from toedac.execution.workspace.hashing import MODE, SETTLED_NS, UNKNOWN, Stamp, stamp_of
from toedac.execution.workspace.ignoring import Ignores, ignores_at
from toedac.storage.files.checkouts import is_tucked_worktree

# What running tests leaves behind is no change, even among protected files.
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".git"}
INSTALLED = {"node_modules", ".venv", "venv", ".tox", "site-packages"}
_RULES = {".git", ".gitignore"}
# On these, a folder's times change whenever a name in it does. FAT and mounted buckets differ.
_TIMELY = {"apfs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_AT_ONCE = 2000

Contents = tuple[Stamp, bool, list[str], list[str], list[str]]
"""A folder's stamp, whether it has rules for ignoring, and then paths: of its files, of those
among them that are links or named like installed packages, and of its folders."""


@dataclass
class PathsFound:
    """By path within the workspace. Whatever is no folder counts as a file."""

    files: dict[str, Stamp] = field(default_factory=dict)
    """Those that are not ignored."""
    folders: dict[str, int] = field(default_factory=dict)
    """Likewise, with their permissions."""
    ignored_files: list[str] = field(default_factory=list)
    """Also those in the ignored folders that were entered."""
    ignored: list[str] = field(default_factory=list)
    """Files and folders, without what is in those folders."""
    unreadable: dict[str, bool] = field(default_factory=dict)
    """Folders that cannot be listed, and whether each is ignored."""
    doubts: list[str] = field(default_factory=list)
    """Why git's word on what is ignored is lacking."""
    contents: dict[str, Contents] = field(default_factory=dict)
    """By prefix, of the folders that need not be listed again while they keep their stamps."""


@dataclass
class Lister:
    """For one listing."""

    folder: Path
    home: str
    enters: Callable[[str], bool]
    """Whether to go into a folder although it is ignored."""
    follows: Callable[[str], bool]
    """Whether to go where a link leads. What is there counts as ignored."""
    heed: Callable[[], None]
    _timely: dict[int, bool] = field(default_factory=dict)
    _found: PathsFound = field(default_factory=PathsFound)
    _unvisited: list[tuple[str, Ignores | None, bool]] = field(default_factory=list)
    """Prefixes, with the rules around them, and whether they are ignored."""
    # To ask git takes a process, so it is asked about many paths at once.
    _files: dict[Ignores, list[str]] = field(default_factory=lambda: defaultdict(list))
    _in_doubt: dict[Ignores, list[str]] = field(default_factory=lambda: defaultdict(list))
    _installed: set[str] = field(default_factory=set)

    def listing(self, known: Mapping[str, Contents]) -> PathsFound:
        self._unvisited.append(("", None, False))
        while self._unvisited or self._in_doubt:
            self.heed()
            if self._unvisited:
                self._visit(*self._unvisited.pop(), known)
                continue
            ignores, prefixes = self._in_doubt.popitem()
            ignored = ignores.among(prefixes, self.heed)
            for prefix in prefixes:
                if prefix in ignored:
                    self._pass_over(prefix[:-1], ignores, False)
                else:
                    self._unvisited.append((prefix, ignores, False))
        for ignores, paths in self._files.items():
            self._add_files(paths, ignores)
        return self._found

    def _visit(
        self, prefix: str, ignores: Ignores | None, skipped: bool, known: Mapping[str, Contents]
    ) -> None:
        found = self._found
        try:
            stamp, ruled, files, odd, folders = self._contents(prefix, known)
        except (FileNotFoundError, NotADirectoryError):  # It has just been removed.
            return
        except OSError:
            found.unreadable[prefix[:-1] or "."] = skipped
            return
        if not ignores or (ruled and not skipped):
            ignores = ignores_at(self.folder, prefix, ignores, found.doubts)
        if prefix and not skipped:
            found.folders[prefix[:-1]] = stamp[MODE] & 0o777
        (found.ignored_files if skipped else self._files[ignores]).extend(files)
        if odd:
            self._installed.update(filter(_is_installed, odd))
            self._unvisited += ((f"{path}/", ignores, True) for path in odd if self.follows(path))
        for path in folders:
            if f"{self.folder}/{path}" == self.home or is_tucked_worktree(self.folder, path):
                continue
            if skipped or _is_installed(path):
                self._pass_over(path, ignores, skipped)
            elif ignores.surely_keeps(f"{path}/"):
                self._unvisited.append((f"{path}/", ignores, False))
            else:
                self._in_doubt[ignores].append(f"{path}/")

    def _pass_over(self, folder: str, ignores: Ignores, within_ignored: bool) -> None:
        if not within_ignored:
            self._found.ignored.append(folder)
        if self.enters(folder):
            self._unvisited.append((f"{folder}/", ignores, True))

    def _contents(self, prefix: str, known: Mapping[str, Contents]) -> Contents:
        place, now = f"{self.folder}/{prefix}", time.time_ns()
        info = os.stat(place)  # noqa: PTH116  A Path for each folder would double the time.
        if (contents := known.get(prefix)) is None or contents[0] != stamp_of(info):
            with os.scandir(place) as listed:
                entries = sorted((prefix + entry.name, entry) for entry in listed)
            ruled = any(entry.name in _RULES for _, entry in entries)
            files, odd, folders = list[str](), list[str](), list[str]()
            for path, entry in entries:
                if entry.name in CACHES:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)
                else:
                    files.append(path)
                    odd += [path] if entry.is_symlink() or entry.name in INSTALLED else []
            contents = stamp_of(info), ruled, files, odd, folders
            if now - info.st_ctime_ns <= SETTLED_NS or not self._is_timely(place, info.st_dev):
                return contents
        self._found.contents[prefix] = contents
        return contents

    def _is_timely(self, place: str, device: int) -> bool:
        if device not in self._timely:
            real = Path(os.path.realpath(place))
            kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(True)}
            mount = next((each for each in (real, *real.parents) if each in kinds), real)
            self._timely[device] = kinds.get(mount) in _TIMELY
        return self._timely[device]

    def _add_files(self, paths: list[str], ignores: Ignores) -> None:
        found, ignored = self._found, ignores.among(paths, self.heed)
        ignored.update(self._installed.intersection(paths) if self._installed else ())
        found.ignored += sorted(ignored)
        found.ignored_files += sorted(ignored)
        paths = [path for path in paths if path not in ignored] if ignored else paths
        for start in range(0, len(paths), _AT_ONCE):
            self.heed()
            some = paths[start : start + _AT_ONCE]
            found.files.update(zip(some, self._stamps(some), strict=True))

    def _stamps(self, paths: list[str]) -> list[Stamp]:
        try:
            return list(map(stamp_of, map(os.lstat, map(f"{self.folder}/".__add__, paths))))
        except OSError:
            return [self._stamps([path])[0] for path in paths] if paths[1:] else [UNKNOWN]


def _is_installed(path: str) -> bool:
    return path.rpartition("/")[2] in INSTALLED
