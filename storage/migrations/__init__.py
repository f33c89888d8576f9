"""Numbered SQL files, each applied once. A released file is never edited; add the next number."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from psycopg import Connection, errors

from toedac.domain.errors import Unavailable, Unreadable

_LOCK = "SELECT pg_advisory_xact_lock(hashtext('toedac.migrate'))"


def migrate(connection: Connection[Any]) -> None:
    scripts = _scripts()
    if _applied(connection, max(scripts)) == max(scripts):
        return
    with connection.transaction():
        prepare(connection)
        connection.execute("CREATE SCHEMA IF NOT EXISTS toedac")
        connection.execute(
            "CREATE TABLE IF NOT EXISTS toedac.migrations"
            " (number integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())"
        )
        for number in range(_applied(connection, max(scripts)) + 1, max(scripts) + 1):
            connection.execute(scripts[number].read_bytes())
            connection.execute("INSERT INTO toedac.migrations (number) VALUES (%s)", [number])


def prepare(connection: Connection[Any]) -> None:
    """In a transaction: keep other migrations waiting until it ends, and add pgvector."""
    connection.execute(_LOCK)
    _add_pgvector(connection)


def latest_migration() -> int:
    return max(_scripts())


def _scripts() -> dict[int, Traversable]:
    return {int(f.name[:4]): f for f in files(__name__).iterdir() if f.name.endswith(".sql")}


def _applied(connection: Connection[Any], known: int) -> int:
    try:
        [(number,)] = connection.execute("SELECT coalesce(max(number), 0) FROM toedac.migrations")
    except errors.UndefinedTable:
        return 0
    if number > known:
        raise Unreadable(
            f"this database was set up by a newer release of toedac (migration {number}; "
            f"this release knows {known}); upgrade toedac"
        )
    return int(number)


def _add_pgvector(connection: Connection[Any]) -> None:
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except errors.DatabaseError as error:
        raise Unavailable(
            f"the database lacks pgvector: {error.diag.message_primary}; install it on the server "
            "and have a superuser run CREATE EXTENSION vector"
        ) from error
