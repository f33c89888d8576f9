"""Finding words, names and paths in a command that need not be one that a grant could parse."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from toedac.experience.fixes.slots import SLOT, is_inside

_WORD = re.compile(r"""(?:[^\s;&|()<>`'"\\]|\\.|'[^']*'|"[^"]*")+""", re.DOTALL)
_QUOTING = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""", re.DOTALL)
_HOME = re.compile(r"^\$(?:HOME\b|\{HOME\})")
FULL_PATH = re.compile(r"""(?<![\w./:~}-])/(?!dev/null)[^\s/;&|<>:'"][^\s;&|<>:'"]*""")


def words(command: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each without its quotes, and with its place."""
    for word in _WORD.finditer(command):
        yield _QUOTING.sub(lambda quoted: "".join(quoted.groups("")), word[0]), word.span()


def occurrences(text: str, value: str) -> list[re.Match[str]]:
    """As a word or a part of a name. One or two letters are no part of another name."""
    if value not in text:
        return []
    glued = r"[^\W_]" if len(value) > 2 else r"[\w+-]"
    slots = [found.span() for found in SLOT.finditer(text)]
    before = rf"(?<!{glued})(?<![\[$])" + r"(?<!\.)" * (len(value) <= 2)
    return [
        found
        for found in re.finditer(rf"{before}{re.escape(value)}(?!{glued})", text)
        if not any(start <= found.start() < end for start, end in slots)
    ]


def value_of(word: str) -> str:
    """Of `--name=value` and `NAME=value`, the value."""
    return re.sub(r"^[\w-]+=", "", word)


def option_values(words: Sequence[str], *names: str) -> Iterator[str]:
    """After the program, given as `-C x`, `-Cx` or `--dir=x`. One that is missing is empty."""
    for word, following in zip(words[1:], (*words[2:], ""), strict=False):
        for name in names:
            joined = name if len(name) == 2 else f"{name}="
            if word == name:
                yield following
            elif word.startswith(joined):
                yield word.removeprefix(joined)


def paths_into(command: str, workspace: str) -> tuple[str, ...]:
    """Its full paths that lead there, also through `~` or a link. This reads the disk."""
    found = (path for path, full in _full_paths(command) if is_inside(full, workspace))
    return tuple(found) if workspace != "/" else ()


@lru_cache(4096)
def _full_paths(command: str) -> list[tuple[str, str]]:
    """Each as it is written, and with the home filled in."""
    values = (value_of(word) for word, _ in words(command))
    paths = (path for value in values for path in (value, *FULL_PATH.findall(value)))
    real = {path: os.path.expanduser(_HOME.sub("~", path)) for path in paths}  # noqa: PTH111
    return [(path, full) for path, full in real.items() if full[:1] == "/"]
