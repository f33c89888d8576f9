"""What a remedy's precondition may look at."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from toedac.experience.diagnosis.found import Diagnosis
from toedac.experience.fixes.slots import Values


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


Finder = Callable[[Scene], Iterable[Values]]
"""Gives the values of further slots, once for each command to suggest, the best first."""
FINDERS: dict[str, Finder] = {}


def finder(function: Finder) -> Finder:
    """Lets a remedy name this function under `find`."""
    FINDERS[function.__name__] = function
    return function
