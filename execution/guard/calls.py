"""One program with its arguments, and what stands between a command's first word and that."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from toedac.execution.scripts.wrappers import FOLDER_FLAGS, wrapper_length
from toedac.experience.fixes.words import option_values

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
FUNCTION = "()"
"""Stands for the name of a shell function, which may well run its arguments."""


@dataclass(frozen=True)
class Launch:
    words: tuple[str, ...]
    folder: Path
    variables: Mapping[str, str]
    judged: bool = False
    """Whether something else goes on to judge what it puts out."""
    given: str | None = None
    """Its here-document."""
    expanded: bool = False
    """Whether a wildcard chose some of its words."""

    @property
    def program(self) -> str:
        """Without its folder, or the version that npx and uvx take."""
        return self.words[0].rpartition("/")[2].partition("@")[0] if self.words else ""

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / name))

    def values(self, *flags: str) -> Iterator[str]:
        return option_values(self.words, *flags)

    def operands(self, *valued: str) -> list[str]:
        """The arguments that are neither options nor the values of those in ``valued``."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [word for before, word in pairs if before not in valued and word[:1] != "-"]

    def moved(self, *flags: str) -> "Launch":
        return replace(self, folder=self.path(str(Path(*self.values(*flags)))))

    def running(self, *words: str) -> "Launch":
        return replace(self, words=words)


class Pieces(NamedTuple):
    """Shell text that a task runner would run, each piece in a shell of its own."""

    pieces: Sequence[str]
    folder: Path
    variables: Mapping[str, str] = {}


class Recipe(NamedTuple):
    """A file from which a task runner takes its commands, or would if it were there."""

    path: Path
    scripts: tuple[str, ...] = ()
    """Those that it would take from a package.json."""


Steps = Iterator[Pieces | Recipe]


def unwrapped(call: Launch) -> Launch | None:
    """What a wrapper such as `timeout 60` or `uv run` runs. None if it is no wrapper."""
    if call.words and (set_ := ASSIGNMENT.fullmatch(call.words[0])):
        return replace(call, words=call.words[1:], variables={**call.variables, set_[1]: set_[2]})
    at = wrapper_length((call.program, *call.words[1:]))
    # After `pdm run` may come the name of one of the project's scripts.
    if not at or call.words[:2] == ("command", "-v") or call.program == "pdm":
        return None
    own, rest = call.words[:at], dropwhile(lambda word: word[:1] == "$", call.words[at:])
    module = ("python", "-m") if call.program == "uv" and own[-1] in ("-m", "--module") else ()
    return call.running(*own).moved(*FOLDER_FLAGS).running(*module, *rest)
