"""Sending a value in its type's binary form.

For a vector, text costs more than the search. For a list, psycopg inspects the items to choose its
type, which costs more than an append.
"""

from collections.abc import Collection
from struct import Struct

from psycopg import adapters, pq
from psycopg.adapt import Buffer, Dumper

_HEADER, _LENGTH, _BIGINT = Struct("!iiIii"), Struct("!i"), Struct("!q")
_TEXT_OID, _BIGINT_OID, _BYTEA_OID = (adapters.types[n].oid for n in ("text", "int8", "bytea"))


class Packed(bytes):
    """The server takes its type from the query, so no connection has to look that up."""


class _AsItIs(Dumper):
    format = pq.Format.BINARY

    def dump(self, value: Packed) -> Buffer:
        return value


adapters.register_dumper(Packed, _AsItIs)


def texts(items: Collection[str]) -> Packed:
    return _array(_TEXT_OID, [item.encode() for item in items])


def bigints(items: Collection[int]) -> Packed:
    return _array(_BIGINT_OID, [_BIGINT.pack(item) for item in items])


def byteas(items: Collection[bytes]) -> Packed:
    return _array(_BYTEA_OID, items)


def _array(oid: int, items: Collection[bytes]) -> Packed:
    parts = [_HEADER.pack(1, 0, oid, len(items), 1)]  # One dimension, no nulls, counted from 1.
    for item in items:
        parts += _LENGTH.pack(len(item)), item
    return Packed(b"".join(parts))
