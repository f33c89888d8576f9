"""Restoring a backup in one transaction.

pg_restore only turns the archive into SQL. That is sent over toedac's own connection, which has
SSL, and whose transaction also covers the checks before and the migrations after.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

from psycopg import Connection, sql

from toedac.domain.errors import BadInput, Refused, Unreadable
from toedac.domain.events import EVENTS
from toedac.domain.text import count
from toedac.storage.address import DatabaseAddress
from toedac.storage.backup.clients import programs, streaming
from toedac.storage.backup.label import Label, checked_label, from_newer_release
from toedac.storage.backup.queries import SQL
from toedac.storage.database import connected, reported
from toedac.storage.files.bounded import BACKUP_LINE, read_lines
from toedac.storage.migrations import latest_migration, migrate, prepare

_COPY = re.compile(rb"COPY .* FROM stdin;\n")
_OF_PGVECTOR = rb"(?=\.(vector|sparsevec|halfvec)(\b|_\w+_ops))"
# Commands for psql, and a setting that servers before version 17 do not know.
_LEFT_OUT = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout = 0;")


def restore(address: DatabaseAddress, path: Path) -> int:
    """Returns the number of events."""
    with _open(path) as file:
        label = checked_label(file, path)
        if label.migration > latest_migration():
            raise from_newer_release(path, label, f"migration {label.migration}")
        program = _reader(file, path)
        with reported(), connected(address) as connection, connection.transaction():
            prepare(connection)
            _clear(connection)
            prepare(connection)  # pgvector may have been in that schema.
            _load(connection, program, file, path, label)
            _require_readable(connection, path, label)
            migrate(connection)
            for table in connection.execute(SQL["tables"]).fetchall():
                connection.execute(sql.SQL("ANALYZE {}").format(sql.Identifier(*table)))
            [(events,)] = connection.execute(SQL["count_events"])
    return int(events)


def _open(path: Path) -> BinaryIO:
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file; name what `toedac db backup` wrote")
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def _reader(file: BinaryIO, path: Path) -> str:
    """The backup of a newer server was made by a pg_dump that is newer than the bundled one."""
    cause = ""
    for program in programs("pg_restore"):
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        try:
            with streaming([program, "--list"], file) as listing:
                listing.read()
        except subprocess.CalledProcessError as error:
            cause = cause or error.stderr
        else:
            return program
    raise Unreadable(f"cannot read {path}: {cause}; put a newer pg_restore on the PATH")


def _clear(connection: Connection[Any]) -> None:
    if connection.execute(SQL["is_set_up"]).fetchone() == (True,):
        _require_no_events(connection)  # First without the lock, which would hold up its tasks.
        connection.execute(SQL["hold_events"])
        _require_no_events(connection)
    if rows := connection.execute(SQL["foreign_dependents"]).fetchall():
        names = ", ".join(name for (name,) in rows)
        raise Refused(
            f"restoring replaces toedac's tables, which these use: {names}; drop them first"
        )
    connection.execute(SQL["drop_schema"])


def _require_no_events(connection: Connection[Any]) -> None:
    [(events,)] = connection.execute(SQL["count_events"])
    if events:
        raise Refused(
            f"this database holds {count(events, 'event')}, and a restore needs one with none; "
            "set TOEDAC_HOME to a new folder, or TOEDAC_DATABASE_URL to a new database"
        )


def _load(
    connection: Connection[Any], program: str, file: BinaryIO, path: Path, label: Label
) -> None:
    [(schema,)] = connection.execute(SQL["pgvector_schema"])
    # Hosted servers keep extensions in a schema of their choice.
    theirs = re.compile(re.escape(label.pgvector_schema.encode()) + _OF_PGVECTOR)
    relocate = partial(theirs.sub, lambda _: schema.encode())
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    command = [program, "--file=-", "--no-owner", "--no-privileges", "--no-tablespaces"]
    try:
        with streaming(command, file) as script:
            _play(connection, read_lines(script, path, BACKUP_LINE), relocate)
    except subprocess.CalledProcessError as error:
        raise Unreadable(f"cannot read {path}: {error.stderr}") from None
    connection.execute(SQL["forget_settings"])


def _play(
    connection: Connection[Any], lines: Iterator[bytes], relocate: Callable[[bytes], bytes]
) -> None:
    statements: list[bytes] = []
    for line in lines:
        if _COPY.fullmatch(line):
            connection.execute(b"".join(statements), prepare=False)
            statements.clear()
            with connection.cursor().copy(line) as copy:
                for row in takewhile(lambda row: row != b"\\.\n", lines):
                    copy.write(row)
        elif not line.startswith(_LEFT_OUT):
            statements.append(relocate(line))
    connection.execute(b"".join(statements), prepare=False)


def _require_readable(connection: Connection[Any], path: Path, label: Label) -> None:
    for topic, shape in connection.execute(SQL["event_shapes"]).fetchall():
        if topic not in EVENTS or shape > EVENTS[topic].schema_version:
            raise from_newer_release(path, label, f'event "{topic}" of schema version {shape}')
