"""The name of a way of working, by which the tasks that share it are measured together."""

from toedac.domain.errors import BadInput
from toedac.domain.text import safe, shorten

_LONGEST = 80


def label_name(text: str | None) -> str | None:
    if text is None:
        return None
    name = text.strip() if isinstance(text, str) else ""
    if not (0 < len(name) <= _LONGEST and name.isprintable()):
        raise BadInput(
            f"a label is one line of text, of 1 to {_LONGEST} printable characters, "
            f'not "{shorten(safe(str(text)), 100)}"'
        )
    return name
