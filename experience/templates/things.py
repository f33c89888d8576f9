"""The things that a failure names, each with the slots that it can fill."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from toedac.experience.diagnosis import analyse
from toedac.experience.diagnosis.fingerprint import particulars
from toedac.experience.fixes.slots import facets, slots_of
from toedac.experience.fixes.words import value_of

_WORD = re.compile(r"""[^\s'"`‘’“”«»:,;=()\[\]<>]+(?<![.!?])""")
_QUOTES = tuple("'\"`‘“«")
_NAME_LIKE = re.compile(r"(?=.*[^\W\d_]).+[\d_./-]|.*/")
_MOST = 40
Source = Literal["subject", "word", "argument", "guess"]


class Thing(NamedTuple):
    slot: str
    source: Source
    """A word of the cause is a guess unless it is quoted, looks like a name or is an argument."""
    text: str
    values: dict[str, str]
    """By slot: the whole and its parts. Empty if the text fits no slot."""


class Named(NamedTuple):
    rule: str
    cause: str
    command: str
    """Both with paths relative to the workspace."""
    things: tuple[Thing, ...]
    """The surest first."""
    particulars: tuple[str, ...]
    """What tells it from its look-alikes."""

    @property
    def values(self) -> dict[str, str]:
        return {slot: value for thing in self.things for slot, value in thing.values.items()}


def named_by(error: str, command: str, workspace: str | None) -> Named:
    def thing(slot: str, source: Source, text: str, kind: str = "path") -> Thing:
        values = dict(facets(slot, kind, text, workspace))
        return Thing(slot, source, values.get(slot, text), values)

    diagnosis = analyse(error, command)
    cause, command = (_relative(text, workspace) for text in (diagnosis.cause, command.strip()))
    given = arguments(command)
    things = [thing(slot, "subject", s.text, s.kind) for slot, s in slots_of(diagnosis.subjects)]
    words = [thing(f"word{n}", *word) for n, word in enumerate(_words(cause, given), 1)]
    things += (word for word in words if word.source == "word")
    passed = [thing(f"arg{n}", "argument", text) for n, text in enumerate(given, 1)]
    things += map(_whole, passed)
    things += (_whole(word) for word in words[::-1] if word.source == "guess")
    things += passed
    marks = tuple(_relative(mark, workspace) for mark in particulars(error))
    return Named(diagnosis.rule, cause, command, tuple(things), marks)


@lru_cache(256)
def arguments(command: str) -> tuple[str, ...]:
    """The words after the program. Of `--name=value` and `NAME=value`, the value."""
    try:
        words = shlex.split(command)
    except ValueError:
        return ()
    return tuple(value_of(word) for word in words[1:_MOST])


def _whole(thing: Thing) -> Thing:
    return thing._replace(values={thing.slot: thing.text} if thing.values else {})


def _words(cause: str, given: tuple[str, ...]) -> Iterator[tuple[Source, str]]:
    for word, _ in zip(_WORD.finditer(cause), range(_MOST), strict=False):
        quoted = cause.endswith(_QUOTES, 0, word.start())
        sure = quoted or word[0] in given or _NAME_LIKE.match(word[0])
        yield "word" if sure else "guess", word[0]


def _relative(text: str, workspace: str | None) -> str:
    if not workspace:
        return text
    whole = rf"(?<![\w./-]){re.escape(workspace)}"
    return re.sub(rf"{whole}(?![\w./-])", ".", re.sub(rf"{whole}/(?=[\w.])", "", text))
