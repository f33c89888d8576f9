"""A document's text, and the slips of pasting and typing that its errors would not name."""

import re
import unicodedata

from toedac.domain.text import plain_lines
from toedac.execution.documents.nodes import Unparsable
from toedac.storage.files.decoding import decode, unicode_form

# Not compiled here: they are needed only for a refusal.
_FENCE = r"(?m)(?:\A\s*+|^)(```|~~~)"
_BLANK = "[\xa0\u2007\u202f\u3000]"
_INDENT = rf"(?m)^ *(?:- *)?({_BLANK})"
_AFTER_KEY = rf'(?m)(?:^[ -]*+|[{{,] *+)"?([A-Za-z_][\w-]*+)"?(?::({_BLANK})| *({_BLANK}) *:|(：))'


def document_text(content: bytes, charset: str | None = None) -> str:
    """With plain line ends. YAML and JSON are Unicode, unless the user says otherwise."""
    charset = charset or unicode_form(content)
    try:
        return as_typed(decode(content, charset, "strict"))
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        name = charset.upper().removesuffix("-SIG")
        raise Unparsable(line, f"is not valid {name}; save the file as UTF-8") from None


def as_typed(text: str) -> str:
    """Old Windows programs end a file with Ctrl-Z."""
    return plain_lines(text.rstrip("\x1a"))


def slips(text: str) -> list[tuple[int, str]]:
    """The first of each kind, with its line. Text may hold them rightly, so they refuse nothing."""
    found = []
    if fence := re.search(_FENCE, text):
        advice = "keep only what stands between the fences"
        found.append((fence.start(1), f"{fence[1]} is a Markdown fence; {advice}"))
    if indent := re.search(_INDENT, text):
        found.append((indent.start(1), f"the indentation has {_named(indent[1])}"))
    if key := re.search(_AFTER_KEY, text):
        found.append((key.start(1), f'"{key[1]}" is followed by {_named(key[key.lastindex or 0])}'))
    return [(text.count("\n", 0, place) + 1, message) for place, message in sorted(found)]


def _named(character: str) -> str:
    return f"U+{ord(character):04X} ({unicodedata.name(character).lower()}); type a plain one"
