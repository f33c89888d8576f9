"""Putting what an error names into a command, such as `mkdir -p {path.folder}`.

Output is untrusted. A value must fit its kind, or its slot stays empty and nothing is rendered.
No value holds a shell character, so it stays inert where a quoted string is run by another shell.
"""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from toedac.experience.diagnosis.found import Subject

Values = Mapping[str, str | Sequence[str]]
"""By slot. A sequence is rendered as several words."""
SLOT = re.compile(r"(?<!\$)\{([a-z]+\d*(?:\.[a-z_]+\d*)?)\}")
# What may come before a program: variables, options, keywords, and programs that run the next word.
BEFORE_A_PROGRAM = (
    r"\w+=.*|-.*|[\d.]+[smhd]?|[!{]|if|then|else|do|while|until"
    r"|(?:\S*/)?(?:exec|env|sudo|doas|xargs|eval|nohup|nice|time|timeout|command)"
)
_NAME = r"\w[\w.+-]*"
_SHAPES = {
    "module": rf"@?{_NAME}(?:(?:/|::){_NAME})*",
    "package": rf"@?{_NAME}(?:/{_NAME})*",
    "command": _NAME,
    "name": rf"{_NAME}(?:/{_NAME})*",
    "port": r"[0-9]{1,5}",
    "host": _NAME,
    "variable": r"[A-Za-z_][A-Za-z0-9_]*",
}
_PATH_PART = re.compile(r"[\w.@][\w.@+-]*(?: [\w@][\w.@+-]*)*")
_QUOTING = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_LONGEST = 200


class Flags(tuple[str, ...]):
    """Words that a remedy's own code chose. They may be options, and there may be none."""


def slots_of(subjects: Iterable[Subject]) -> Iterator[tuple[str, Subject]]:
    """A second subject of a kind fills `{path2}`."""
    seen = Counter[str]()
    for subject in subjects:
        seen[subject.kind] += 1
        yield subject.kind + str(seen[subject.kind]) * (seen[subject.kind] > 1), subject


def values_of(subjects: Iterable[Subject], workspace: str | None) -> dict[str, str]:
    """A path is given relative to the workspace."""
    values = {"workspace": workspace} if workspace else {}
    for slot, (kind, text) in slots_of(subjects):
        values.update(facets(slot, kind, text, workspace))
    return values


def facets(slot: str, kind: str, text: str, workspace: str | None) -> Iterator[tuple[str, str]]:
    """The value and its parts, the whole first. Nothing if it does not fit its kind."""
    if len(text) > _LONGEST + len(workspace or "") or ".." in text:
        return
    if kind == "path":
        yield from _facets_of_path(slot, PurePosixPath(text), workspace)
    elif re.fullmatch(_SHAPES[kind], text):
        yield slot, text
        if kind == "module":
            scoped = "/".join(text.split("/")[:2])
            yield f"{slot}.top", scoped if text[0] == "@" else re.split(r"[./:]", text)[0]


def _facets_of_path(
    slot: str, path: PurePosixPath, workspace: str | None
) -> Iterator[tuple[str, str]]:
    if workspace and path.is_relative_to(workspace):
        path = path.relative_to(workspace)
    if path.parts and all(map(_PATH_PART.fullmatch, path.parts)):
        parts = {"": path, ".folder": path.parent, ".name": path.name, ".stem": path.stem}
        parts |= {".folder_name": path.parent.name}
        parts |= {f".part{number}": part for number, part in enumerate(path.parts[:-2], 1)}
        for facet, part in parts.items():
            if str(part) not in ("", "."):
                yield slot + facet, str(part)


def staying_inside(values: Mapping[str, str], workspace: str) -> dict[str, str]:
    """Without the paths that a link leads out of the workspace. This reads the disk."""
    return {
        slot: value
        for slot, value in values.items()
        if not slot.startswith("path") or is_inside(value, workspace)
    }


def is_inside(path: str, workspace: str) -> bool:
    real = os.path.realpath(PurePosixPath(workspace, path))
    return PurePosixPath(real).is_relative_to(os.path.realpath(workspace))


def filled(text: str, values: Values) -> str | None:
    """As plain text, with no quotes."""
    if not values.keys() >= set(SLOT.findall(text)):
        return None
    spelt = {slot: v if isinstance(v, str) else ", ".join(v) for slot, v in values.items()}
    return SLOT.sub(lambda slot: spelt[slot[1]], text)


def render(text: str, values: Values) -> str | None:
    """None if a slot has no value, or has one that could be read as an option."""
    pieces, position = [], 0
    quoted = [(*found.span(), found[0][0]) for found in _QUOTING.finditer(text)]
    for slot in SLOT.finditer(text):
        value = values.get(slot[1], ())
        words = [value] if isinstance(value, str) else value
        plain = words and not any(word[:1] in "-" for word in words)
        if not (plain or isinstance(value, Flags)) or not "".join(words).isprintable():
            return None
        spelt = shlex.join(words)
        mark = next((m for start, end, m in quoted if start < slot.start() < end), "")
        if mark == "\\":
            return None
        # The quotes round a slot are closed for a value that needs its own.
        spelt = spelt if spelt in words else f"{mark}{spelt}{mark}"
        pieces += [text[position : slot.start()].removesuffix("" if words else " "), spelt]
        position = slot.end()
    return "".join([*pieces, text[position:]])
