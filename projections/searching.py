"""Finding words in stored text. Case is folded here, since a database's locale may not do it."""

import re
from unicodedata import normalize

from toedac.domain.text import clean


def folded(text: str) -> str:
    """The same for every way to write a word: Ü and ü, ß and ss, İ and i, composed or not."""
    return " ".join(normalize("NFKC", text).casefold().replace("i\u0307", "i").split())


def patterns(query: str) -> list[str]:
    """For `LIKE ALL` on folded text: one for each word, or phrase in double quotes."""
    parts = re.findall(r'"([^"]+)"|(\S+)', folded(clean(query)))
    escaped = (re.sub(r"[\\%_]", r"\\\g<0>", phrase or word) for phrase, word in parts)
    return [f"%{each}%" for each in escaped]
