"""Reading the things that an error names out of what a pattern matched."""

import re
from collections.abc import Iterator
from typing import cast, get_args

from toedac.experience.diagnosis.found import Subject, SubjectKind

_KINDS = get_args(SubjectKind)
_MARKS = "'\"`‘’“”„«»「」"
_QUOTED = "|".join(
    f"{opening}[^{closing}\\n]{{1,300}}[{closing}]"
    for opening, closing in (
        ("'", "'"),
        ('"', '"'),
        ("[`‘]", "`'’"),
        ("[“„]", "“”"),
        ("[«»]", "«»"),
    )
)
_LETTER = rf"[^\s{_MARKS}:：,，;()<>\[\]]"
_WORD = rf"{_QUOTED}|(?<!{_LETTER}){_LETTER}++(?:::?(?![\d:]){_LETTER}++)*+"
_SHAPES = {
    "port": r"\d{1,5}\b",
    "host": r"""['"‘]?(?<![\w.-])\w[\w.-]*+['"’]?|\[[\da-f:]+\]""",
    "variable": rf"[{_MARKS}$]?\b[a-z_]\w*+[{_MARKS}]?",
}
_SLOT = re.compile(rf"\{{({'|'.join(_KINDS)})(s|\d)?\}}")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|[<>=!~]=? ?[\d.]\S*|\b(?:and|or)\b(?!\S)")
_HOST = r"(?P<host>\w[\w.-]*+|\[[\da-f:]+\])"
_ADDRESSES = (
    rf"host=['\"]?{_HOST}['\"]?, port=(?P<port>\d+)",
    rf"\b\w+://(?:[^\s/@]+@)?{_HOST}(?::(?P<port>\d+))?",
    rf"Connecting to {_HOST}\S* ?\S*:(?P<port>\d+)",
    rf"\d->{_HOST}:(?P<port>\d+)",
    rf"\(['\"]{_HOST}['\"], (?P<port>\d+)",
    rf"(?<![\w./-]){_HOST}['\"]?(?: \(\S+\))?,? port (?P<port>\d+)",
    r"(?<![\w./:-])(?P<host>\d+(?:\.\d+){3}|\[[\da-f:]+\]|::1?"
    r"|[a-z][\w.-]*+(?<!\.py)(?<!\.go)(?<!\.js)(?<!\.rb)(?<!\.rs)(?<!\.java)):(?P<port>\d{2,5})\b",
    r"(?:\bport:? |(?<!\S):+)(?P<port>\d{1,5})\b",
    r"(?<![\w.])(?P<host>\d+(?:\.\d+){3})\b",
)
_NO_HOST = frozenset(("on", "to", "at", "the", "tcp", "bind", "for", "error", "use"))


def expanded(pattern: str) -> str:
    """With a named group for each `{path}`, `{path2}` or `{paths}`."""

    def group(slot: re.Match[str]) -> str:
        shape = ".+" if slot[2] == "s" else _SHAPES.get(slot[1], _WORD)
        return f"(?P<{slot[0][1:-1]}>{shape})"

    return _SLOT.sub(group, pattern)


def subjects_in(found: re.Match[str]) -> tuple[Subject, ...]:
    return tuple(dict.fromkeys(_subjects(found)))


def _subjects(found: re.Match[str]) -> Iterator[Subject]:
    for group, text in found.groupdict("").items():
        kind = cast(SubjectKind, group.rstrip("s0123456789"))
        for item in _listed(text) if group.endswith("s") else [text] * (kind in _KINDS):
            quoted = item[:1] in _MARKS
            if name := item.strip(_MARKS + " ") if quoted else item.strip().rstrip(".!?"):
                yield Subject(kind, name)


def _listed(text: str) -> list[str]:
    """One to a line, or else separated by blanks or commas, and without their versions."""
    if "\n" in text:
        return text.split("\n")
    return [word for word in re.split(r"[\s,|]+", _ASIDE.sub(" ", text)) if re.search(r"\w", word)]


def address_in(text: str) -> tuple[Subject, ...]:
    """The host and port of a line about the network, in any of the usual spellings."""
    for pattern in _ADDRESSES:
        if found := re.search(pattern, text, re.IGNORECASE):
            return tuple(s for s in subjects_in(found) if s.text.lower() not in _NO_HOST)
    return ()
