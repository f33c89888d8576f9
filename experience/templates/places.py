"""Where in a fix a value may give way to a slot, and where output must have no say."""

import re
from collections.abc import Iterator

from toedac.domain.authority import leaves_workspace
from toedac.experience.fixes.slots import BEFORE_A_PROGRAM
from toedac.experience.fixes.words import occurrences, value_of, words

# A quoted string may be a command itself, so its words are looked at too.
_WORD = re.compile(r"""[^\s;&|()<>`'"]+""")
_STARTS_A_COMMAND = re.compile(r"""(?:^|[;&|(`\n]|\s-[a-z]*c\s)[\s'"]*$""")
_MOVES = ("cd", "pushd", "-C", "--directory", "--prefix", "--cwd")


def with_workspace_slot(fix: str, workspace: str | None) -> str:
    if not workspace or workspace == "/":
        return fix
    spelt = "".join(re.escape(c) if c.isalnum() else rf"\\?{re.escape(c)}" for c in workspace)
    return re.sub(rf"(?<![\w./-]){spelt}(?![\w.-])", "{workspace}", fix)


def with_slot(text: str, slot: str, value: str) -> str | None:
    """None if the text lacks the value, or has it anywhere that output must not choose."""
    spans = [found.span() for found in occurrences(text, value)]
    closed = list(_closed(text))
    if not spans or any(a < end and start < b for start, end in spans for a, b in closed):
        return None
    return replaced(text, slot, value)


def replaced(text: str, slot: str, value: str) -> str:
    for found in occurrences(text, value)[::-1]:
        text = f"{text[: found.start()]}{{{slot}}}{text[found.end() :]}"
    return text


def _closed(text: str) -> Iterator[tuple[int, int]]:
    """Programs, options, variables' names, and whatever lies outside the workspace."""
    for whole, span in words(text):
        if "://" not in whole and leaves_workspace(value_of(whole)):
            yield span
    program, before, away = False, "", False
    for word in _WORD.finditer(text):
        start, end = word.span()
        program = program or bool(_STARTS_A_COMMAND.search(text, max(start - 20, 0), start))
        name, equals, value = word[0].partition("=")
        outside = "://" not in word[0] and leaves_workspace(value if equals else name)
        away = away or (outside and (before in _MOVES or name in _MOVES))
        if outside or away or (program and not equals) or (name[:1] == "-" and not equals):
            yield start, end
        elif equals:
            yield start, start + len(name)
        program, before = program and bool(re.fullmatch(BEFORE_A_PROGRAM, word[0])), word[0]
