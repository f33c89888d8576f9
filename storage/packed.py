"""Sending a value in its type's binary form. For a vector, text costs more than the search."""

from psycopg import adapters, pq
from psycopg.adapt import Buffer, Dumper


class Packed(bytes):
    """The server takes its type from the query, so no connection has to look that up."""


class _AsItIs(Dumper):
    format = pq.Format.BINARY

    def dump(self, value: Packed) -> Buffer:
        return value


adapters.register_dumper(Packed, _AsItIs)
