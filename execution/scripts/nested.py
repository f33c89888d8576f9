"""The script of `sh -c`, `sh <<END` or `eval`: finding it, and quoting it again once changed."""

import re
import shlex
from collections.abc import Callable

from toedac.execution.scripts import programs
from toedac.execution.scripts.tree import Simple, Word


def nested_script(command: Simple, source: str) -> Word | None:
    """If it is written out. One with expansions can only be added to where it stands."""
    word = programs.script_of(command)
    if word is None or not word.expansions:
        return word
    quote = _quote(word, source)
    verbatim = source[word.start : word.end] == f"{quote}{word.text}{quote}"
    return word if verbatim and not word.scripts and (quote or not word.bare) else None


def requoted(command: Simple, word: Word, source: str, rewrite: Callable[[str], str]) -> str | None:
    """What takes the word's place, if anything. ``rewrite`` is told the characters to escape."""
    document = next((r for r in command.redirects if r.document is word), None)
    if document and "\0" in document.target.bare:
        return rewrite("")
    if word.expansions:
        quote = _quote(word, source)
        return quote + rewrite(f"$`\\{quote}") + quote
    if (text := rewrite("")) == word.text:
        return None
    return re.sub(r"[$`\\]", r"\\\g<0>", text) if document else shlex.quote(text)


def _quote(word: Word, source: str) -> str:
    return '"' if source[word.start : word.end] == f'"{word.text}"' else ""
