"""What a remedy's precondition may look at."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toedac.experience.diagnosis.found import Diagnosis, Subject, SubjectKind
from toedac.experience.fixes.slots import Values, staying_inside, values_of
from toedac.experience.remedies.calls import Call, calls_of, folder_of
from toedac.storage.files.looking import within

WITHIN = "within"
"""A finder gives this slot for a command that must run in a folder of the workspace."""
_ONLY_LOOK = (
    *("cat", "cmp", "diff", "file", "find", "grep", "head", "jq", "ls", "readlink", "stat"),
    *("tail", "test", "[", "<", "wc", "awk", "sed"),
)


@dataclass(frozen=True)
class Scene:
    diagnosis: Diagnosis
    command: str
    """What failed; empty if that is not known."""
    output: str
    """Untrusted."""
    workspace: Path
    checking: bool = False
    """Whether what failed is a criterion. A remedy must not make what that looks for."""

    @cached_property
    def values(self) -> Mapping[str, str]:
        """Of the diagnosis's subjects, by slot. They fit their kinds, and stay in the workspace."""
        subjects = [
            Subject(kind, self.spelt(self.locate(text)) if kind == "path" else text)
            for kind, text in self.diagnosis.subjects
        ]
        return staying_inside(values_of(subjects, str(self.workspace)), str(self.workspace))

    @cached_property
    def calls(self) -> list[Call]:
        return calls_of(self.command, self.output, self.workspace)

    def named(self, *kinds: SubjectKind) -> list[str]:
        """The subjects of these kinds, as the untrusted output spells them."""
        return [text for kind, text in self.diagnosis.subjects if kind in kinds]

    def locate(self, text: str) -> Path | None:
        """What a path in the error means, if that is sure and in the workspace."""
        folder = Path() if text.startswith("/") else folder_of(self.calls, text)
        return self.inside(folder / text) if folder and not text.startswith("~") else None

    def existing(self, text: str) -> list[Path]:
        """What has this name, seen from any folder in which a part of the command ran."""
        if (sure := self.locate(text)) is not None:
            return [sure] if os.path.lexists(sure) else []
        folders = dict.fromkeys(call.folder for call in reversed(self.calls))
        paths = (self.inside(folder / text) for folder in folders if folder)
        return list(dict.fromkeys(path for path in paths if path and os.path.lexists(path)))

    def looks_at(self, file: Path) -> bool:
        """Whether a criterion is about this file, so that to make or remove it would fake that."""
        naming = (c for c in self.calls if any(word.endswith(file.name) for word in c.words))
        return self.checking and any(call.program in _ONLY_LOOK for call in naming)

    def folder_of(self, program: str) -> Path | None:
        """Where this program ran, if that is sure and in the workspace."""
        calls = [call for call in self.calls if call.program == program]
        return self.inside(folder_of(calls or self.calls))

    def project(self, program: str, file: str) -> Path | None:
        """The nearest folder that has this file, from where the program ran upwards."""
        start = self.folder_of(program)
        folders = filter(self.inside, (start, *start.parents) if start else ())
        return next((folder for folder in folders if os.path.lexists(folder / file)), None)

    def inside(self, path: Path | None) -> Path | None:
        relative = path and within(path, self.workspace)
        return relative and self.workspace / relative

    def spelt(self, path: Path | None) -> str:
        """For a slot: relative to the workspace. Empty if it is outside, or does not fit."""
        relative = path and within(path, self.workspace)
        if relative == Path():
            return "."
        return values_of([Subject("path", str(relative or ""))], None).get("path", "")


Finder = Callable[[Scene], Iterable[Values]]
"""Gives the values of further slots, once for each command to suggest, the best first."""
FINDERS: dict[str, Finder] = {}


def finder(function: Finder) -> Finder:
    """Lets a remedy name this function under `find`."""
    if FINDERS.setdefault(function.__name__, function).__module__ != function.__module__:
        raise ValueError(f"two finders are called {function.__name__}")
    return function
