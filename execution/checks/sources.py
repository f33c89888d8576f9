"""Which file a name in a coverage report stands for. Tools write it relative to where they ran."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from toedac.execution.checks.packages import Packages


class Unit(NamedTuple):
    """A Cobertura class or an LCOV record."""

    file: str
    lines: dict[int, bool]
    """Whether each line was hit."""
    package: str = ""
    name: str = ""


class Coverage(NamedTuple):
    units: list[Unit]
    roots: tuple[str, ...] = ()
    """Cobertura's <source> folders."""


class Sources:
    def __init__(self, workspace: Path) -> None:
        self._workspace, self._packages = workspace, Packages(workspace)

    def identify(self, report: Path, coverage: Coverage) -> Iterator[tuple[Hashable, Unit]]:
        """Each unit, with a key that is the same for one file and differs between two."""
        listed = Counter((unit.file, unit.name) for unit in coverage.units)
        packages = Counter(file for file, _ in {(u.file, u.package) for u in coverage.units})
        seen, home = Counter[tuple[str, str]](), self._packages.around(report)
        above = [
            folder
            for folder in dict.fromkeys((*report.resolve().parents, *report.parents))
            if folder.is_relative_to(self._workspace)
        ] or [self._workspace]
        roots = [folder / root for folder in above for root in coverage.roots]
        named_by = cache(partial(self._packages.named_by, report))
        for unit in coverage.units:
            name, key = unit.file.replace("\\", "/"), (unit.file, unit.name)
            seen[key] += 1
            top = os.path.normpath(name).partition("/")[0]
            files = (
                _existing(roots, name)[: len(coverage.roots)]
                or _existing(named_by(top), name)
                or _existing(above, name)[:1]
                or _existing(self._packages.holding(top), name)
            )
            # Some tools write only the file's own name, and leave the rest to the package's.
            package = unit.package if packages[unit.file] > 1 and name[:1] != "/" else ""
            if len(files) == 1:
                yield (files[0], package), unit
            elif len(files) == listed[key]:
                yield (sorted(files)[seen[key] - 1], package), unit
            elif files or len(coverage.roots) > 1:  # It may be any of them, so it stands alone.
                yield (report, name, package, seen[key]), unit
            else:
                yield (home, coverage.roots, unit.package, os.path.normpath(name)), unit


def _existing(folders: list[Path], name: str) -> list[str]:
    paths = (folder / name for folder in folders)
    # Path.is_file raises on a name that is too long.
    return list(dict.fromkeys(os.path.realpath(p) for p in paths if os.path.isfile(p)))  # noqa: PTH113
