"""What a failed Python command lacks, and which of the project's declarations brings it."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property

from packaging.utils import canonicalize_name

from toedac.experience.diagnosis import analyse
from toedac.experience.manifests.declared import Declared
from toedac.experience.manifests.files import lines
from toedac.experience.manifests.known import bringing
from toedac.experience.manifests.python import MANIFESTS, PythonProject
from toedac.experience.remedies.interpreter import Interpreter
from toedac.experience.remedies.places import once_a_scene, project_folder
from toedac.experience.remedies.scene import Scene

# How the table of well-known tools spells the subjects of each diagnosis rule.
_MARKS = {
    "python.no-module": "",
    "python.no-module-mentioned": "",
    "python.no-distribution": "",
    "pytest.no-plugin": "",
    "shell.no-command": "$",
    "shell.no-script": "$",
    "uv.no-command": "$",
    "pytest.unknown-option": "",
    "pytest.unknown-setting": "=",
    "pytest.unknown-marker": "@",
    "python.no-fixture": "+",
}
_OF_PYTEST = ("-", "=", "@", "+")
_TESTS = ("tests", "test", "testing", "conftest")
# Words in the name of a list that do not say what it is for.
_FILLERS = {
    "requirements",
    "requirement",
    "require",
    "requires",
    "reqs",
    "txt",
    "in",
    "pip",
    "hatch",
}
_NOT_FOR_RUNNING = re.compile(r"doc|lint|style|typ(?:e|ing)|mypy|release|publish|bench|commit")
_UNRELATED = 7


class PythonLacks:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.missed = scene, list(dict.fromkeys(_missed(scene)))
        self.project = PythonProject(project_folder(scene, MANIFESTS))
        self.interpreter = Interpreter(scene, self.project.folder, self.missed)
        if self.missed and "$pytest" not in self.missed and self.interpreter.borrows_pytest:
            self.missed.insert(0, "$pytest")
        self.runner = "pytest" in self.known
        self.testing = self.runner or "test" in (scene.command or scene.output).lower()

    @property
    def path(self) -> str:
        """Of the project, spelt so that no installer takes it for a name."""
        folder = self.scene.spelt(self.project.folder)
        return folder if folder == "." else f"./{folder}"

    @property
    def has_project(self) -> bool:
        return self.project.name in (self.interpreter.installed or ())

    @cached_property
    def own(self) -> list[str]:
        """What installing the project itself would bring."""
        return [missed for missed in self.missed if self._is_own(missed)]

    def _is_own(self, missed: str) -> bool:
        project = self.project
        if missed[0] == "$":
            return missed[1:] in project.scripts
        if missed.startswith(_OF_PYTEST):
            unknown = set(bringing("python", missed)) <= {project.name}
            return unknown and project.is_a_pytest_plugin and not self.has_project
        if canonicalize_name(missed) == project.name:
            return True
        top = missed.partition(".")[0]
        if top in _TESTS or canonicalize_name(missed) in project.names:
            return False
        if project.home_of(missed) not in (None, *_TESTS):
            return True
        return top != missed and project.home_of(top) is not None and project.generates(missed)

    @cached_property
    def foreign(self) -> list[str]:
        """Without the project's own files, which no package of a registry can stand for."""
        home_of, names = self.project.home_of, self.project.names
        return [
            missed
            for missed in self.missed
            if missed not in self.own
            and (missed[0] in "$-=@+" or canonicalize_name(missed) in names or not home_of(missed))
        ]

    @cached_property
    def known(self) -> dict[str, str]:
        """Well-known packages, each with what it would bring."""
        return {name: m for m in self.foreign[::-1] for name in bringing("python", m)}

    @cached_property
    def declared(self) -> list[str]:
        """The packages that bring what is missed, in its order."""
        return list(dict.fromkeys(name for m in self.foreign for name in self.declared_for(m)))

    def declared_for(self, missed: str) -> list[str]:
        names, plain = self.project.names, canonicalize_name(missed.lstrip("$"))
        surely = [plain, *bringing("python", missed), *bringing("python-other-names", missed)]
        if found := [name for name in surely if name in names][:1]:
            return found
        if "pytest" in surely:  # It comes with any of its plugins.
            return sorted(name for name in names - {"pytest-runner"} if name.startswith("pytest-"))
        if missed[0] in "$-=@+" or "." in missed or missed in sys.stdlib_module_names:
            return []
        # As python-dateutil, PyYAML, psycopg2-binary and zope.interface are called.
        alike = re.compile(rf"(?:python-?|py-?|django-)?{re.escape(plain)}(?:\d|-.*|py)?")
        return [] if bringing("python", missed) else sorted(filter(alike.fullmatch, names))

    @cached_property
    def wanted(self) -> list[str]:
        """Or else, for what no name gives away, declared packages that are not installed."""
        installed = self.interpreter.installed
        if self.declared or self.known or installed is None:
            return self.declared
        plugin = any(missed.startswith(_OF_PYTEST) for missed in self.foreign)
        if not (plugin or self.strange):
            return []
        for declared in sorted(self.project.lists, key=self._rank):
            absent = sorted(declared.names - installed.keys())
            absent = [name for name in absent if not plugin or name.startswith("pytest-")]
            if absent and self._rank(declared)[0] < _UNRELATED - 1:
                return absent
        return []

    @property
    def strange(self) -> list[str]:
        """Top modules that neither the project nor the table of tools knows."""
        return [
            missed
            for missed in self.foreign
            if missed.isidentifier() and missed not in sys.stdlib_module_names
            if not self.declared_for(missed) and not bringing("python", missed)
        ]

    @cached_property
    def best(self) -> Declared | None:
        """The list that is meant for this."""
        return self.list_for(self.wanted[0]) if self.wanted else None

    def list_for(self, name: str) -> Declared:
        return min((d for d in self.project.lists if name in d.names), key=self._rank)

    @property
    def whole(self) -> Declared | None:
        """That list, unless it is for other work, such as building the docs."""
        best, commands = self.best, [missed for missed in self.missed if missed[0] == "$"]
        if best is None or (best.kind == "environment" and not best.label):
            return None
        return best if self._rank(best)[0] < _UNRELATED or (commands and not self.runner) else None

    def _rank(self, declared: Declared) -> tuple[int, int, list[int], int]:
        title = declared.file if declared.kind == "file" else declared.label
        words = set(re.findall(r"[a-z]+|\d+", title.lower())) - _FILLERS
        if declared.kind == "runtime" or (declared.kind == "file" and not words):
            rank = 0 if declared.kind == "runtime" and self.project.installable else 4
        elif (_NOT_FOR_RUNNING.search(title.lower()) and words.isdisjoint(_TESTS)) or not title:
            rank = _UNRELATED
        elif self.testing and any("test" in word for word in words):
            rank = 1 if words <= {*_TESTS, "unit", "pytest"} else 2 if title == "testenv" else 3
        else:
            rank = 5 if any(word.startswith(("dev", "ci")) for word in words) else 6
        kind = ("extra", "group", "file", "environment", "runtime").index(declared.kind)
        newest = [-int(word) for word in words if word.isdigit()]
        return rank, kind if rank < 5 else 0, newest, len(declared.names)

    @property
    def plugins(self) -> list[str]:
        """The well-known ones that pytest's settings and its command line call for."""
        settings = self.project.pytest_settings
        words = " ".join([*lines(settings, "addopts"), self.scene.command]).split()
        asked = [word.partition("=")[0] for word in words if word.startswith(("--", "-n"))]
        asked += [f"={name}" for name in settings]
        return sorted({name for missed in asked for name in bringing("python", missed)})


lacks_of = once_a_scene(PythonLacks)


def _missed(scene: Scene) -> Iterator[str]:
    rule = scene.diagnosis.rule
    if rule == "pytest.no-async":
        yield next((f"@{n}" for n in ("anyio", "trio") if f"mark.{n}" in scene.output), "@asyncio")
    if rule not in _MARKS:
        return
    # An excerpt may have lost the first of many modules.
    whole = analyse(scene.output, scene.command)
    for kind, text in scene.diagnosis.subjects + whole.subjects * (whole.rule == rule):
        name = text.rpartition("/bin/")[2] if kind == "path" else text.partition("=")[0]
        # The values of unknown options are among the unknown arguments.
        if rule == "pytest.unknown-option" and name[:1] != "-":
            continue
        if re.fullmatch(r"(?:--?)?\w[\w.-]{0,100}", name):
            yield _MARKS[rule] + name
