"""Stored bytes as a page may show them: as text, as a raster picture, or not at all."""

import re
from collections.abc import Callable
from typing import NamedTuple

from toedac.domain.errors import Unreadable
from toedac.files import readable
from toedac.server.media import picture_type

_TAIL_LINES, _TAIL_LENGTH = 12, 1500
_BYTES_PER_PAGE, _PER_PAGE = 16 * 2**20, 100


class Preview(NamedTuple):
    kind: str
    """A picture, text, binary, missing, or unread if the page has enough already."""
    text: str = ""
    cut: bool = False


def kind_of(content: bytes) -> str:
    if picture_type(content):
        return "picture"
    start = content[:4096]
    unprintable = len(re.findall(rb"[\x00-\x07\x0e-\x1a]", start))
    return "binary" if unprintable > max(8, len(start) / 20) else "text"


class Previews:
    """The ends of the blobs that one page mentions."""

    def __init__(self, blob: Callable[[str], bytes]) -> None:
        self._blob, self._read = blob, 0
        self._made: dict[str, Preview] = {}

    def __call__(self, key: str) -> Preview:
        if key not in self._made:
            if len(self._made) >= _PER_PAGE or self._read > _BYTES_PER_PAGE:
                return Preview("unread")
            self._made[key] = self._make(key)
        return self._made[key]

    def _make(self, key: str) -> Preview:
        try:
            content = self._blob(key)
        except Unreadable as error:
            return Preview("missing", str(error))
        self._read += len(content)
        if (kind := kind_of(content)) != "text":
            return Preview(kind)
        # Cut as text, so that no character is halved.
        whole = readable(content[-8 * _TAIL_LENGTH :]).rstrip()
        tail = "\n".join(whole[-_TAIL_LENGTH:].split("\n")[-_TAIL_LINES:])
        return Preview(kind, tail, cut=len(tail) < len(whole))
