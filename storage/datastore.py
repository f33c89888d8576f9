"""The library's pool of connections, which here brings a dead embedded server back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from eventsourcing.persistence import InterfaceError, OperationalError
from eventsourcing.postgres import PostgresDatastore
from psycopg import Connection, Cursor
from psycopg.rows import DictRow, dict_row

from toedac.domain.errors import Unavailable
from toedac.storage.address import DatabaseAddress, PoolConnection
from toedac.storage.embedded import StoppedByOwner


class ServerAway(OperationalError):
    """The embedded server did not come back. Like a lost connection, it is tried again."""

    def __init__(self, reason: Unavailable) -> None:
        super().__init__(str(reason))
        self.reason = reason


class Datastore(PostgresDatastore):
    def __init__(self, address: DatabaseAddress) -> None:
        super().__init__(
            *("", "", "", "", ""),
            connect_timeout=2,
            # A client that freezes inside a projection's transaction must not block others long.
            idle_in_transaction_session_timeout=20,
            max_overflow=8,
            schema="toedac",
            originator_id_type="text",
        )
        self._server = address.server
        # The library has no setting for a URL, and its separate fields would lose sslmode.
        self.pool.connection_class = PoolConnection
        self.pool.kwargs = {"address": address, "row_factory": dict_row}
        # Its pauses would double for minutes, and outlast the outage. Callers try again anyway.
        self.pool.reconnect_timeout = 1

    @contextmanager
    def get_connection(self) -> Iterator[Connection[DictRow]]:
        try:
            with super().get_connection() as connection:
                yield connection
        except (InterfaceError, OperationalError) as error:
            if self._server and not isinstance(error, ServerAway):
                try:
                    self._server.revive()
                except Unavailable as reason:
                    if isinstance(reason, StoppedByOwner) and not self._server.outwaits_stop:
                        raise reason from None
                    raise ServerAway(reason) from error
                self.pool.check()
            raise

    @contextmanager
    def transaction(self, *, commit: bool = False) -> Iterator[Cursor[DictRow]]:
        with ExitStack() as stack:
            try:
                cursor = stack.enter_context(super().transaction(commit=commit))
            except (InterfaceError, OperationalError):  # Nothing has been done in it yet.
                cursor = stack.enter_context(super().transaction(commit=commit))
            yield cursor
