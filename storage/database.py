"""Connections to one migrated database."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from eventsourcing.persistence import InterfaceError, OperationalError, PersistenceError
from eventsourcing.utils import retry
from psycopg.rows import DictRow, tuple_row

from toedac.domain.errors import Unavailable
from toedac.storage import packed  # noqa: F401  A connection copies the adapters when it opens.
from toedac.storage.address import DatabaseAddress
from toedac.storage.datastore import Datastore, ServerAway
from toedac.storage.embedded import pg_variables
from toedac.storage.files.disks import GO_ON, DiskFull, says_full
from toedac.storage.migrations import migrate
from toedac.storage.pooler import PooledDatastore, is_pooled

Cursor = psycopg.Cursor[DictRow]
Parameters = Sequence[Any] | Mapping[str, Any]


@contextmanager
def reported() -> Iterator[None]:
    """Turn the drivers' errors into one that can be shown."""
    try:
        yield
    except ServerAway as error:
        raise error.reason from error
    except (PersistenceError, psycopg.Error) as error:
        _require_space(error)
        cause = str(error).strip().partition("\n")[0]
        raise Unavailable(f"the database is unavailable: {cause}") from error


def connected(address: DatabaseAddress) -> psycopg.Connection[Any]:
    """A connection outside the pool."""
    try:
        return address.connect()
    except (psycopg.OperationalError, psycopg.ProgrammingError) as error:
        if not address.server:
            if not (names := ", ".join(pg_variables.in_force())):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise type(error)(f"{cause} (beside its URL, it is reached with {names})") from None
    address.server.revive()
    return address.connect()


def is_database_fault(error: Unavailable) -> bool:
    return isinstance(error.__cause__, PersistenceError | psycopg.Error)


def is_lost_connection(error: Unavailable) -> bool:
    return isinstance(error.__cause__, InterfaceError | OperationalError)


def _require_space(error: Exception) -> None:
    if isinstance(error, psycopg.errors.DiskFull) or says_full(str(error)):
        cause = str(error).strip().partition("\n")[0]
        raise DiskFull(
            f"the database server's disk is full: {cause}; free some space there, {GO_ON}"
        ) from error


class Database:
    def __init__(self, address: DatabaseAddress | str) -> None:
        self.address = DatabaseAddress(address) if isinstance(address, str) else address
        # The pool would hide the cause of a failed connection behind its timeout.
        with reported(), connected(self.address) as connection:
            connection.prepare_threshold = None
            kind = PooledDatastore if is_pooled(connection) else Datastore
            self.password = connection.info.password
            """Wherever libpq found it, such as in a password file."""
            migrate(connection)
        self.datastore = kind(self.address)
        self._sender: psycopg.Cursor | None = None
        self._sending = threading.Lock()

    def rows(self, query: bytes, parameters: Parameters = ()) -> list[DictRow]:
        """Run one statement, which must be safe to repeat."""
        with reported():
            found: list[DictRow] = self._retried(query, parameters)
        return found

    def send(self, query: bytes, parameters: Parameters) -> None:
        """The same for a frequent one with no result. The library's errors are left as they are.

        It keeps a connection and a cursor, since taking them anew costs as much as the statement.
        After any trouble it goes the ordinary way, which retries and names the error.
        """
        if self._sending.acquire(blocking=False):
            try:
                if self._sender is None:
                    self.datastore.pool.open()
                    self._sender = self.datastore.pool.getconn().cursor(row_factory=tuple_row)
                self._sender.execute(query, parameters)
                return
            except psycopg.Error as error:
                self._give_back()
                _require_space(error)
            finally:
                self._sending.release()
        self._retried(query, parameters)

    def _give_back(self) -> None:
        sender, self._sender = self._sender, None
        if sender:
            self.datastore.pool.putconn(sender.connection)

    @retry((InterfaceError, OperationalError), max_attempts=10, wait=0.2)
    def _retried(self, query: bytes, parameters: Parameters) -> list[DictRow]:
        with self.datastore.get_connection() as connection:
            try:
                cursor = connection.execute(query, parameters or None)
            except psycopg.OperationalError as error:
                _require_space(error)  # A retry would only find that the server has gone.
                raise
            return cursor.fetchall() if cursor.description is not None else []

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        with reported(), self.datastore.transaction(commit=True) as cursor:
            yield cursor

    def close(self) -> None:
        self._give_back()
        self.datastore.close()
