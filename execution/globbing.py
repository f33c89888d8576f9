"""Shell-style globs that end, whatever the links do, and that can be interrupted."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_WILD = re.compile(r"[*?[]")
_MOST_LINKS = 40  # Linux resolves no path through more.
_SPARE_NAMES = 20_000


class _Subfolder(NamedTuple):
    name: str
    real: str
    linked: bool


class Globber:
    def __init__(self, folder: Path, look: Callable[[], None]) -> None:
        """``look`` is called for each folder that is read, and raises if the search must end."""
        self._folder, self._look = folder, look

    def names(self, pattern: str, recursive: bool = True) -> list[str]:
        """What `glob.glob` finds, in order and each once.

        Where links run in circles or multiply, as pnpm's do, ``**`` enters each folder only once.
        The same files match then, but not under all of their names.
        """
        found = ["/" if pattern.startswith("/") else ""]
        parts = re.sub("/+", "/", pattern).removeprefix("/").split("/")
        if recursive and parts[-1] == "**":
            parts.append("*")
        for part in parts:
            if recursive and part == "**":
                found = self._below(found)
            elif _WILD.search(part):
                found = [name for place in found for name in self._matching(place, part)]
            else:
                names = (_join(place, part) for place in found)
                found = [name for name in names if os.path.lexists(self._path(name))]
        return sorted(filter(None, found))

    def _matching(self, place: str, part: str) -> Iterator[str]:
        for entry in self._entries(self._path(place)):
            if fnmatchcase(entry.name, part) and (part[0] == "." or entry.name[0] != "."):
                yield _join(place, entry.name)

    def _below(self, places: list[str]) -> list[str]:
        """Those that are folders, and all the folders in them."""
        paths = {place: self._path(place) for place in places}
        tops = {p: os.path.realpath(path) for p, path in paths.items() if os.path.isdir(path)}  # noqa: PTH112
        names: dict[str, str] = {}
        inside: dict[str, list[_Subfolder]] = {}
        # Links wait their turn, so that a folder goes by its own name if it can.
        unvisited = deque(sorted(tops.items(), key=lambda top: top[1] != paths[top[0]]))
        while unvisited:
            name, real = unvisited.popleft()
            if real not in names:
                names[real], inside[real] = name, list(self._subfolders(real))
                for each in inside[real]:
                    add = unvisited.append if each.linked else unvisited.appendleft
                    add((_join(name, each.name), each.real))
        return _every_name(tops, inside) or list(names.values())

    def _subfolders(self, real: str) -> Iterator[_Subfolder]:
        for entry in self._entries(real):
            if entry.name[0] == ".":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield _Subfolder(entry.name, entry.path, False)
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112
                yield _Subfolder(entry.name, os.path.realpath(entry.path), True)

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        self._look()
        try:
            with os.scandir(path) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except (OSError, ValueError):
            return []

    def _path(self, name: str) -> str:
        return _join(str(self._folder), name) if name else str(self._folder)


def _every_name(tops: dict[str, str], inside: dict[str, list[_Subfolder]]) -> list[str] | None:
    """None if they have no end, or are out of all proportion to the folders."""
    most, found = 10 * len(inside) + _SPARE_NAMES, set[str]()
    unvisited = [(name, real, 0) for name, real in tops.items()]
    while unvisited:
        name, real, links = unvisited.pop()
        if links > _MOST_LINKS or len(found) > most:
            return None
        if name not in found:
            found.add(name)
            unvisited += ((_join(name, f.name), f.real, links + f.linked) for f in inside[real])
    return list(found)


def _join(place: str, name: str) -> str:
    return os.path.join(place, name)  # noqa: PTH118  A Path would drop a closing slash.
