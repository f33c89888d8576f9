"""A list of Python requirements, in pip's syntax, wherever a project keeps it."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from toedac.experience.manifests import files

Kind = Literal["runtime", "extra", "file", "group", "environment"]
ITSELF = "the-project-itself"
"""The name of the requirement that `-e .[test]` stands for."""
_FOLDERS = ("", "tests", "test", "testing", "ci", ".ci", "tools")
_PLAIN_PATH = re.compile(r"\w[\w./+-]*|\.\w[\w./+-]*")
_INCLUDE = re.compile(r"(?:-r|--requirement[= ])\s*(\S+)")
_OWN = re.compile(r"(?:(?:-e|--editable[= ])\s*)?(?:file:)?\.{1,2}/?(\[[\w, .-]*\])?")
_OTHER_INDEX = re.compile(r"-[if]|--(?:(?:extra-)?index-url|find-links|no-index)")
_PYTHONS = [f"3.{minor}" for minor in range(7, 16)]


@dataclass
class Declared:
    kind: Kind
    file: str
    label: str = ""
    """The name of the extra, the group or the environment."""
    requirements: list[Requirement] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    """Names that it takes from somewhere else than the installer's own index."""
    extras: set[str] = field(default_factory=set)
    """The project's own, if it asks for the project."""
    hashed: bool = False
    relative: bool = False
    """Whether it names paths that only hold from the project's folder."""

    @property
    def names(self) -> set[str]:
        return set(map(name_of, self.requirements)) | self.private

    def __str__(self) -> str:
        kind = "" if self.kind in ("runtime", "file") else self.kind
        return f'the {kind} "{self.label}" of {self.file}' if kind and self.label else self.file


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def declare(kind: Kind, file: str, label: str, lines: Iterable[str], folder: Path) -> Declared:
    declared, elsewhere = Declared(kind, file, label), False
    for line in _with_includes(lines, folder, set()):
        declared.hashed |= "--hash" in line
        declared.relative |= line.startswith(("-e", "--editable", ".", "file:"))
        elsewhere |= bool(_OTHER_INDEX.match(line))
        declared.private.update(map(canonicalize_name, re.findall(r"#egg=([\w.-]+)", line)))
        own = _OWN.fullmatch(line)
        if requirement := parse(ITSELF + (own[1] or "") if own else line.partition(" --")[0]):
            declared.requirements.append(requirement)
    from_afar = (r for r in declared.requirements if (r.url or elsewhere) and r.name != ITSELF)
    declared.private.update(map(name_of, from_afar))
    return declared


def parse(line: str) -> Requirement | None:
    """None too if its marker rules it out here, whichever Python the project has."""
    if line.endswith((".whl", ".zip", ".tar.gz")) and "@" not in line:
        return None
    try:
        requirement = Requirement(line)
        marker = requirement.marker
        pythons = ({"python_version": v, "python_full_version": f"{v}.0"} for v in _PYTHONS)
        return requirement if marker is None or any(map(marker.evaluate, pythons)) else None
    except (InvalidRequirement, ValueError, KeyError):
        return None


def _with_includes(lines: Iterable[str], base: Path, seen: set[str]) -> Iterator[str]:
    for line in re.sub(r"\\\n", " ", "\n".join(lines)).splitlines():
        line = re.sub(r"(?:^|\s)#.*", "", line).strip()
        if not (included := _INCLUDE.fullmatch(line)):
            yield line
        elif (name := os.path.realpath(base / included[1])) not in seen:
            seen.add(name)
            more = files.text(Path(name)).splitlines()
            yield from _with_includes(more, Path(name).parent, seen)


def requirement_files(folder: Path) -> Iterator[Declared]:
    """Of a compiled .txt and its .in, the first is the declaration."""
    patterns = ("*[rR]equire*", "reqs*", "requirements*/*", "reqs/*")
    found = {p for sub in _FOLDERS for pattern in patterns for p in (folder / sub).glob(pattern)}
    for path in sorted(found):
        name = str(path.relative_to(folder))
        source = path.suffix == ".in" and path.with_suffix(".txt") not in found
        if (source or path.suffix in (".txt", ".pip")) and _PLAIN_PATH.fullmatch(name):
            yield declare("file", name, "", [f"-r {name}"], folder)
