"""Values as the templates show them."""

import re
from unicodedata import east_asian_width

from markupsafe import Markup

from toedac.domain.text import shorten

# Control characters, and those that reorder the text around them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


def visible(value: object) -> object:
    """Spelled out and not dropped, since whoever approves a command must see all of it."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return "" if value is None else value
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], value)


def fit(text: str, columns: int) -> str:
    """Cut to a width, for SVG text, which does not wrap. A Chinese character takes two columns."""
    line, used = shorten(str(visible(text)), columns), 0
    for place, character in enumerate(line):
        used += 2 if east_asian_width(character) in "WF" else 1
        if used > columns:
            return line[: place - 1] + "…"
    return line


def with_code(sentence: str) -> Markup:
    """The product's own sentences put commands between backticks."""
    parts = re.split(r"`([^`]+)`", str(visible(sentence)))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part
        for place, part in enumerate(parts)
    )


def percent(share: float) -> str:
    return f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,}"
