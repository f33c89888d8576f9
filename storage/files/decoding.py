"""Turning bytes into text: by the charset that is declared, or else by the library."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from toedac.domain.text import as_shown

# GB2312 stands for GBK, in which nearly any bytes are valid. Latin-1 takes what nothing else does.
_CANDIDATES = ["ascii", "utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "latin_1"]
# As in browsers, these names mean the larger sets that have replaced them.
_SUPERSETS = {"ascii": "utf-8", "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}
# Cut short for the library, or pages of English would drown the one word that tells.
_LONG_ASCII = re.compile(rb"(?<![ -~\s])([ -~\s]{40})[ -~\s]{200,}+")
_FOREIGN_LINE = re.compile(r"(?m)^[^\n\udc80-\udcff]*+[\udc80-\udcff].*")


class Decoded(NamedTuple):
    text: str
    charset: str

    @property
    def is_unicode(self) -> bool:
        return self.charset.startswith("utf")


def readings(
    content: bytes, declared: str | None = None, errors: str = "replace"
) -> Iterator[Decoded]:
    """The text in each charset that it may have: UTF-8 if it can be, and then the likeliest."""
    if declared:
        names = [declared]
    else:
        from charset_normalizer import from_bytes

        matches = from_bytes(
            _LONG_ASCII.sub(rb"\1", content),
            cp_isolation=_CANDIDATES,
            threshold=math.inf,  # Logs are full of what it takes for signs of a wrong charset.
            language_threshold=math.inf,  # Mostly English text would never be Chinese.
            preemptive_behaviour=False,  # A file that mentions a charset does not declare it.
        )
        names = sorted((match.encoding for match in matches), key="utf_8".__ne__)
    for name in (codecs.lookup(name).name for name in names):
        charset = _SUPERSETS.get(name, name)
        yield Decoded(content.decode(charset, errors).lstrip("\ufeff"), charset)


def decode(content: bytes, declared: str | None = None, errors: str = "replace") -> str:
    return next(readings(content, declared, errors)).text


def readable(output: bytes) -> str:
    """What programs have printed, as it is shown. Among UTF-8, some may write in a code page."""
    text = output.decode(errors="surrogateescape")
    return as_shown(
        _FOREIGN_LINE.sub(lambda line: decode(line[0].encode(errors="surrogateescape")), text)
    )


def unicode_form(document: bytes) -> str:
    """For a format that is Unicode and starts in ASCII, such as JSON: UTF-8, -16 or -32."""
    return json.detect_encoding(document)


def is_charset(name: str) -> bool:
    try:
        b"\xff".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True
