"""Behind a pooler such as PgBouncer, each transaction may get another server connection."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import Connection, Cursor
from psycopg.rows import DictRow

from toedac.storage.datastore import Datastore
from toedac.storage.queries import SQL


def is_pooled(connection: Connection[Any]) -> bool:
    """A pooler greets its clients with a process id that it has made up."""
    return connection.execute(SQL["backend"]).fetchone() != (connection.info.backend_pid,)


class PooledDatastore(Datastore):
    """Leaves nothing on the server's connection: no setting, and no prepared statement."""

    def after_connect_func(self) -> Callable[[Connection[Any]], None]:
        return _configure

    @contextmanager
    def transaction(self, *, commit: bool = False) -> Iterator[Cursor[DictRow]]:
        with super().transaction(commit=commit) as cursor:
            cursor.execute(SQL["limit_idling"], [f"{self.idle_in_transaction_session_timeout}s"])
            yield cursor


def _configure(connection: Connection[Any]) -> None:
    connection.autocommit, connection.prepare_threshold = True, None
