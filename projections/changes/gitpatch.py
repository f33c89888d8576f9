"""One file's change as git writes it, so that `git apply` takes it in either direction."""

import os
import re
import string
import zlib
from base64 import b85encode
from collections.abc import Iterator
from hashlib import sha1
from typing import NamedTuple

from toedac.projections.changes.textdiff import hunks

LINK, PROGRAM, PLAIN = 0o120000, 0o100755, 0o100644
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()


class GitFile(NamedTuple):
    mode: int
    content: bytes
    """Of a link, what it points to."""


def git_patch(path: str, old: GitFile | None, new: GitFile | None) -> bytes:
    if old and new and (old.mode == LINK) != (new.mode == LINK):
        return git_patch(path, old, None) + git_patch(path, None, new)
    return b"" if old == new else b"".join(_parts(os.fsencode(path), old, new))


def _parts(path: bytes, old: GitFile | None, new: GitFile | None) -> Iterator[bytes]:
    first, second = _quoted(b"a/" + path), _quoted(b"b/" + path)
    yield b"diff --git %s %s\n" % (first, second)
    kept = b""
    if old and new and old.mode == new.mode:
        kept = b" %o" % old.mode
    elif old and new:
        yield b"old mode %o\nnew mode %o\n" % (old.mode, new.mode)
    elif only := old or new:
        yield b"%s file mode %o\n" % (b"deleted" if old else b"new", only.mode)
    before, after = (side.content if side else b"" for side in (old, new))
    if old and new and before == after:
        return
    binary = b"\0" in before or b"\0" in after
    digits = 40 if binary else 12
    yield b"index %s..%s%s\n" % (_name(old)[:digits], _name(new)[:digits], kept)
    if binary:
        yield b"GIT binary patch\n" + _literal(after) + _literal(before)
    elif before != after:
        for mark, name, side in ((b"---", first, old), (b"+++", second, new)):
            yield b"%s %s\n" % (mark, name + b"\t" * (b" " in name) if side else b"/dev/null")
        yield hunks(before, after)


def _quoted(name: bytes) -> bytes:
    def spelt(found: re.Match[bytes]) -> bytes:
        return b"\\" + (found[0] if found[0] in b'"\\' else b"%03o" % ord(found[0]))

    escaped = re.sub(rb'[^ -~]|["\\]', spelt, name)
    # Unquoted, a folder that ends in a blank keeps git from telling a header's two names apart.
    return name if escaped == name and b" /" not in name else b'"%s"' % escaped


def _name(file: GitFile | None) -> bytes:
    if file is None:
        return b"0" * 40
    whole = b"blob %d\0%s" % (len(file.content), file.content)
    return sha1(whole, usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> bytes:
    packed = zlib.compress(content)
    pieces = (packed[start : start + 52] for start in range(0, len(packed), 52))
    lines = (b"%c%s\n" % (_LENGTHS[len(p) - 1], b85encode(p, pad=True)) for p in pieces)
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))
