"""Making ids, and finding one by its first characters."""

from collections.abc import Sequence

import shortuuid

from toedac.domain.errors import BadInput, NotFound
from toedac.domain.text import clean, shorten


def new_id() -> str:
    return shortuuid.uuid()


def searchable(prefix: str) -> str:
    if not prefix.strip():
        raise BadInput("the id is empty")
    return clean(prefix.strip())


def one_match(kind: str, prefix: str, matches: Sequence[str], hint: str) -> str:
    if not matches:
        raise NotFound(f'there is no {kind} "{shorten(clean(prefix), 80)}"; {hint}')
    if len(matches) > 1:
        raise BadInput(f'"{prefix}" is ambiguous: it starts {", ".join(matches[:5])}')
    return matches[0]
