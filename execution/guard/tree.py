"""The workspace as the guard reads it: never beyond its edge, and never without end."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from toedac.execution.globbing import Globber
from toedac.execution.guard.signs import TOOL_FOLDER, lies_in
from toedac.execution.workspace import is_own
from toedac.execution.workspace.ignoring import Ignores, ignores_at
from toedac.experience.manifests import files
from toedac.storage.files.looking import text_of, within


class Tree:
    def __init__(self, folder: Path, look: Callable[[], None] = lambda: None) -> None:
        self.folder, self._look = folder, look
        self.limits: set[str] = set()
        """Those at which the search has stopped short."""

    def allows(self, number: int, most: int, what: str) -> bool:
        if number > most:
            self.limits.add(f"{most:,} {what}")
        return number <= most

    def name(self, path: Path) -> str | None:
        """None for what is not the project's own, or holds a variable with no known value."""
        if not path.is_relative_to(self.folder):
            return None
        name = str(path.relative_to(self.folder))
        return name if is_own(name) and not set(name) & set("$`\0") else None

    def has(self, path: Path) -> bool:
        return self.name(path) is not None and files.is_file(path)

    def has_folder(self, path: Path) -> bool:
        return self.name(path) is not None and os.path.isdir(path)  # noqa: PTH112

    def ignores(self, name: str) -> bool:
        """Never a file that git tracks."""
        ignores, prefix = self._ignores, ""
        for part in name.split("/")[:-1]:
            prefix += f"{part}/"
            if ignores.ignores(prefix):
                return True
            ignores = ignores_at(self.folder, prefix, ignores, [])
        return ignores.ignores(name)

    @cached_property
    def _ignores(self) -> Ignores:
        return ignores_at(self.folder, "", None, [])

    def is_packaged(self, path: Path) -> bool:
        """Whether it is a module of a Python package that is not one of tests or tools."""
        name = self.name(path) or ""
        own = re.fullmatch(TOOL_FOLDER, name.partition("/")[0]) or lies_in("tests?", name)
        return "/" in name and not own and self.has(path.with_name("__init__.py"))

    def text(self, path: Path) -> str:
        readable = self.has(path) and within(path, self.folder) is not None
        return text_of(path).replace("\r\n", "\n") if readable else ""

    def glob(self, folder: Path, pattern: str) -> list[Path]:
        if self.name(Path(os.path.normpath(folder / pattern))) is None:
            return []
        found = Globber(folder, self._look).names(pattern, recursive=False)
        return sorted(Path(os.path.normpath(folder / name)) for name in found)

    def upwards(self, folder: Path) -> list[Path]:
        return [place for place in (folder, *folder.parents) if place.is_relative_to(self.folder)]
