"""What a remedy's precondition may look at."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from toedac.experience.diagnosis.found import Diagnosis
from toedac.experience.fixes.slots import Values

_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Scene:
    diagnosis: Diagnosis
    command: str
    """What failed; empty if that is not known."""
    output: str
    """Untrusted."""
    workspace: Path
    values: Mapping[str, str]
    """Of the diagnosis's subjects, by slot. They fit their kinds, and stay in the workspace."""
    checking: bool = False
    """Whether what failed is a criterion. A remedy must not make what that looks for."""


Finder = Callable[[Scene], Iterable[Values]]
"""Gives the values of further slots, once for each command to suggest, the best first."""
FINDERS: dict[str, Finder] = {}


def finder(function: Finder) -> Finder:
    """Lets a remedy name this function under `find`."""
    if FINDERS.setdefault(function.__name__, function).__module__ != function.__module__:
        raise ValueError(f"two finders are called {function.__name__}")
    return function


def text_of(path: Path) -> str:
    """The first megabyte, with its line ends as they are. Empty unless it is a regular file."""
    if not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises in a folder that is closed.
        return ""
    with path.open("rb") as file:
        return file.read(_MOST_BYTES).decode("utf-8-sig", "replace")
