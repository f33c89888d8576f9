"""Turning a file's bytes into text: by the charset that is declared, or else by the library."""

import codecs
import json
import math
from collections.abc import Iterator
from typing import NamedTuple

# GB2312 stands for GBK, in which nearly any bytes are valid. Latin-1 takes what nothing else does.
_CANDIDATES = ["ascii", "utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "latin_1"]
# As in browsers, these names mean the larger sets that have replaced them.
_SUPERSETS = {"ascii": "utf-8", "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}


class Decoded(NamedTuple):
    text: str
    charset: str

    @property
    def is_unicode(self) -> bool:
        return self.charset.startswith("utf")


def readings(
    content: bytes, declared: str | None = None, errors: str = "replace", weigh: bool = False
) -> Iterator[Decoded]:
    """The text in each charset that it may have, the likeliest first. There is always one.

    Unless the library may ``weigh`` the words, it looks only at which bytes are valid. Valid UTF-8
    then always wins, but a few Western words pass for Chinese.
    """
    if declared:
        names = [declared]
    else:
        from charset_normalizer import from_bytes

        matches = from_bytes(
            content,
            cp_isolation=_CANDIDATES,
            steps=128 if weigh else 1,
            chunk_size=512 if weigh else 1,
            threshold=math.inf,  # Logs are full of what it takes for signs of a wrong charset.
            language_threshold=math.inf,  # Mostly English text would never be Chinese.
            preemptive_behaviour=False,  # A file that mentions a charset does not declare it.
        )
        names = [match.encoding for match in matches]
    for name in (codecs.lookup(name).name for name in names):
        charset = _SUPERSETS.get(name, name)
        yield Decoded(content.decode(charset, errors).lstrip("\ufeff"), charset)


def decode(content: bytes, declared: str | None = None, errors: str = "replace") -> str:
    return next(readings(content, declared, errors)).text


def unicode_form(document: bytes) -> str:
    """For a format that is Unicode and starts in ASCII, such as JSON: UTF-8, -16 or -32."""
    return json.detect_encoding(document)


def is_charset(name: str) -> bool:
    try:
        b"\xff".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True
