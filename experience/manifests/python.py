"""A Python project, as its files describe it."""

import re
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from toedac.experience.manifests import files
from toedac.experience.manifests.declared import ITSELF, Declared, name_of, requirement_files
from toedac.experience.manifests.environments import in_hatch, in_nox, in_tox
from toedac.experience.manifests.files import at, is_file, lines, table
from toedac.experience.manifests.poetry import in_pipfile, in_poetry
from toedac.experience.manifests.pyproject import FILE, has_own_index, in_pyproject
from toedac.experience.manifests.setup_files import in_metadata, in_setup, setup_arguments

MANIFESTS = (FILE, "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "tox.ini")
_SOURCES = ("src", "lib", "python", "source")
_PYTEST_SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


class PythonProject:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pyproject = files.toml(folder / FILE)
        self._setup = setup_arguments(folder)
        built_as, self._built_with = in_metadata(folder)
        names = [
            *lines(self.pyproject, "project", "name"),
            *lines(self.pyproject, "tool", "poetry", "name"),
            *built_as,
            *(name for given in self._setup.values() for name in lines(given, "name")),
        ]
        self.name = canonicalize_name(names[0]) if names else ""

    @cached_property
    def lists(self) -> list[Declared]:
        """With the project's own extras spelt out where a list asks for them."""
        folder, pyproject = self.folder, self.pyproject
        found = [
            *in_pyproject(folder, pyproject),
            *in_poetry(folder, pyproject),
            *in_setup(folder, self._setup),
            *requirement_files(folder),
            *in_pipfile(folder),
            *in_tox(folder, pyproject),
            *in_hatch(folder, pyproject),
            *in_nox(folder),
        ]
        written = {(d.kind, canonicalize_name(d.label)) for d in found if d.names}
        found += [
            d for d in self._built_with if (d.kind, canonicalize_name(d.label)) not in written
        ]
        extras: dict[str, list[Requirement]] = {}
        for declared in found:
            if declared.kind == "extra" and declared.requirements:
                extras.setdefault(canonicalize_name(declared.label), declared.requirements)
        for declared in found:
            waiting, declared.requirements = list(declared.requirements), []
            while waiting:
                requirement = waiting.pop(0)
                if name_of(requirement) not in (ITSELF, self.name):
                    declared.requirements.append(requirement)
                    continue
                for extra in sorted(
                    set(map(canonicalize_name, requirement.extras)) - declared.extras
                ):
                    declared.extras.add(extra)
                    waiting += extras.get(extra, [])
        return [declared for declared in found if declared.names]

    @cached_property
    def names(self) -> set[str]:
        return {name for declared in self.lists for name in declared.names}

    @cached_property
    def private(self) -> set[str]:
        """Names for which pip might fetch a stranger's package."""
        if has_own_index(self.pyproject):
            return self.names | {self.name}
        return {name for declared in self.lists for name in declared.private} | {self.name}

    @cached_property
    def installable(self) -> bool:
        tool = table(self.pyproject, "tool")
        if False in (at(tool, "poetry", "package-mode"), at(tool, "uv", "package")):
            return False
        built = "build-system" in self.pyproject or (self.folder / "src").is_dir()
        return is_file(self.folder / "setup.py") or bool(self.name and built)

    @cached_property
    def source_folder(self) -> str | None:
        """Where its code is, if not where Python looks by itself."""
        holding = (s for s in _SOURCES if any(_python_files(self.folder / s)))
        return next((s for s in holding if not is_file(self.folder / s / "__init__.py")), None)

    def home_of(self, module: str) -> str | None:
        """The folder from which this module of the project's own can be imported."""
        for home in (*_SOURCES, ".", "tests", "test"):
            path = self.folder / home / module.replace(".", "/")
            if is_file(path.with_name(f"{path.name}.py")) or any(_python_files(path)):
                return home
        return None

    @cached_property
    def _build_files(self) -> str:
        return "\n".join(files.text(self.folder / name) for name in (FILE, "setup.py", "setup.cfg"))

    @property
    def scripts(self) -> set[str]:
        entry = r"""\b(\w[\w.-]{0,60})["']? ?= ?["']?[\w.]+:\w"""
        return set(re.findall(entry, self._build_files))

    @property
    def is_a_pytest_plugin(self) -> bool:
        return "pytest11" in self._build_files

    @property
    def works_in_place(self) -> bool:
        """Whether its code can be imported and used from its folder, with nothing installed."""
        more = re.search(r"entry.points|scripts\]|pytest11|ext.modules|maturin", self._build_files)
        depends = any(declared.kind == "runtime" for declared in self.lists)
        return not (more or depends or self.source_folder)

    def generates(self, module: str) -> bool:
        """Whether the build is told of this module, as of a version file or an extension."""
        spelt = re.escape(module).replace(r"\.", "[./]")
        return bool(re.search(rf"""\b{spelt}(?:\.pyx?|\.c)?["']""", self._build_files))

    @cached_property
    def pytest_settings(self) -> dict[str, object]:
        own = table(self.pyproject, "tool", "pytest")
        found = [table(own, "ini_options") or own]
        for file, section in _PYTEST_SECTIONS.items():
            found.append(table(files.ini(files.text(self.folder / file)), section))
        return next(filter(None, [*found[1:3], found[0], *found[3:]]), {})

    def locked(self) -> dict[str, str]:
        """Versions by name, where the lock file has only one."""
        text = "".join(files.text(self.folder / f"{t}.lock") for t in ("uv", "poetry", "pdm"))
        pairs = set(re.findall(r'(?m)^name = "([\w.-]+)"\nversion = "([\w.+!]+)"', text))
        versions: dict[str, list[str]] = {}
        for name, version in pairs:
            versions.setdefault(canonicalize_name(name), []).append(version)
        return {name: found[0] for name, found in versions.items() if len(found) == 1}


def _python_files(folder: Path) -> list[Path]:
    patterns = ("*.py", "*/__init__.py", "*/*/__init__.py")
    return [file for pattern in patterns for file in folder.glob(pattern)]
