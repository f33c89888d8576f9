"""One program with its arguments, and what stands between a command's first word and that."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
FUNCTION = "()"
"""Stands for the name of a shell function, which may well run its arguments."""
_FOLDER_FLAGS = ("-C", "--chdir", "--directory", "--dir", "--cwd", "--prefix")
# Those of their options that take a value.
_UV = "--with --with-requirements --from --python -p --extra --group --only-group --package "
_WRAPPERS = {
    **dict.fromkeys(("exec", "command", "nohup", "setsid", "corepack", "cross-env"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "rye run", "bundle exec"), ""),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm exec", "pnpm dlx"), "-p --package"),
    **dict.fromkeys(("yarn exec", "yarn dlx", "bun x", "pipx run"), "-p --spec"),
    **dict.fromkeys(("uv run", "uvx"), f"{_UV} --project --env-file"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n --name -p"),
    **dict.fromkeys(("nyc", "c8"), "-r --reporter --lines --branches --include -x --exclude"),
    "env": "-u",
    "time": "-f -o",
    "nice": "-n",
    "timeout": "-s -k --signal --kill-after",
    "sudo": "-u -g",
    "stdbuf": "-i -o -e",
    "xvfb-run": "-s -n -e",
    "xargs": "-I -n -P -L -d",
}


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
        """Given as `-C x`, `-Cx` or `--dir=x`."""
        for word, following in zip(self.words[1:], (*self.words[2:], ""), strict=False):
            for flag in flags:
                joined = flag if len(flag) == 2 else f"{flag}="
                if word == flag:
                    yield following
                elif word.startswith(joined):
                    yield word.removeprefix(joined)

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
    two = " ".join((call.program, *call.words[1:2]))
    name = two if two in _WRAPPERS else call.program
    if name not in _WRAPPERS or call.words[:2] == ("command", "-v"):
        return None
    valued, at = (*_WRAPPERS[name].split(), *_FOLDER_FLAGS), len(name.split())
    while at < len(call.words) and re.fullmatch(r"-.*|[\d.]+[smhd]?|\$.*", word := call.words[at]):
        if word in ("-m", "--module") and name == "uv run":
            return call.running("python", "-m", *call.words[at + 1 :])
        at += 2 if word in valued else 1
    return call.running(*call.words[:at]).moved(*_FOLDER_FLAGS).running(*call.words[at:])
