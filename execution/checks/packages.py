"""Which package of a workspace a report is about."""

import os
import re
from functools import cached_property
from itertools import takewhile
from pathlib import Path

_DEEPEST_PACKAGE = 3
_INSTALLED = ("node_modules", "venv", "vendor")
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "composer.json"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "mix.exs"),
)
_OUTPUT_FOLDER = re.compile(
    r"\..*|_?build|target|out|output|dist|bin|te?mp|artifacts?|merged|combined"
    r"|(?:.*[-_]|test)?(?:reports?|results?|logs)|coverage|junit"
    r"|(?:(?:re)?run|retry|attempt|try|shard)s?[-_]?\d*",
    re.IGNORECASE,
)


class Packages:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    def around(self, report: Path) -> Path:
        """The report's own folder, above any that is named like build output."""
        if not report.is_relative_to(self._workspace):
            return self._workspace
        folders = report.parent.relative_to(self._workspace).parts
        return self._workspace.joinpath(
            *takewhile(lambda name: not _OUTPUT_FOLDER.fullmatch(name), folders)
        )

    def named_by(self, report: Path, held: str) -> list[Path]:
        """Where a gathered report came from, as with reports/api.xml or coverage/api/lcov.info.

        Its path must name a folder that has a manifest, or that holds ``held``: the first part
        of a name in the report. So reports/linux.xml is about no folder `docker/linux`.
        """
        if self.around(report) != self._workspace:
            return []
        inside = report.is_relative_to(self._workspace)
        path = _words(report.relative_to(self._workspace) if inside else Path(*report.parts[-2:]))
        fits = {}
        for folder in (f for name in (held, *_MANIFESTS) for f in self.holding(name)):
            parts = folder.relative_to(self._workspace).parts
            if parts and _words(parts[-1]) in path and not _OUTPUT_FOLDER.fullmatch(parts[-1]):
                fits[folder] = sum(len(part) for part in parts if _words(part) in path)
        return sorted(folder for folder, fit in fits.items() if fit == max(fits.values()))

    def holding(self, name: str) -> list[Path]:
        return self._holders.get(name, [])

    @cached_property
    def _holders(self) -> dict[str, list[Path]]:
        """The folders that could be packages, by the names of what they hold, and of modules."""
        holders: dict[str, list[Path]] = {}
        for place, folders, files in os.walk(self._workspace):
            folder = Path(place)
            for name in {*folders, *files, *(file.partition(".")[0] for file in files)}:
                holders.setdefault(name, []).append(folder)
            deeper = len(folder.parts) - len(self._workspace.parts) < _DEEPEST_PACKAGE
            folders[:] = [n for n in folders if deeper and n[0] != "." and n not in _INSTALLED]
        return holders


def _words(name: Path | str) -> str:
    return re.sub(r"[-_./]+", " ", f"/{name}/")
