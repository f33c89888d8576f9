"""Where a database is, and opening one connection to it. Every connection is opened here."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from toedac.domain.errors import BadInput
from toedac.storage.embedded import EmbeddedServer, pg_variables
from toedac.storage.queries import SQL

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class DatabaseAddress:
    place: str | EmbeddedServer
    """A URL, or a server that has been started."""
    connect_seconds: int = CONNECT_SECONDS

    @property
    def server(self) -> EmbeddedServer | None:
        return None if isinstance(self.place, str) else self.place

    @property
    def conninfo(self) -> str:
        url = self.place if isinstance(self.place, str) else self.place.last_url
        return conninfo_for(url, self.connect_seconds)

    def connect(self, **options: Any) -> psycopg.Connection[Any]:
        def attempt() -> psycopg.Connection[Any]:
            return psycopg.connect(self._in_full(), autocommit=True, **options)

        connection = pg_variables.despite(attempt) if self.server else attempt()
        if statement := self._settings(connection.info):
            connection.execute(statement, prepare=False)
        return connection

    async def connect_async(self, **options: Any) -> psycopg.AsyncConnection[Any]:
        """Only for a process that runs none of the user's code."""
        with pg_variables.hidden() if self.server else nullcontext():
            connect = psycopg.AsyncConnection.connect
            connection = await connect(self._in_full(), autocommit=True, **options)
        if statement := self._settings(connection.info):
            await connection.execute(statement, prepare=False)
        return connection

    def _in_full(self) -> str:
        return pg_variables.overridden(self.conninfo) if self.server else self.conninfo

    def _settings(self, info: psycopg.ConnectionInfo) -> bytes | None:
        if self.server and pg_variables.change_sessions():
            return SQL["usual_settings"]
        # psycopg reads dates and intervals only in these styles.
        dates, intervals = map(info.parameter_status, ("DateStyle", "IntervalStyle"))
        readable = (dates or "ISO").startswith("ISO") and intervals in (None, "postgres")
        return None if readable else SQL["readable_styles"]


class PoolConnection(psycopg.Connection[Any]):
    """What a pool takes in place of a function that connects."""

    @classmethod
    def connect(cls, _: str = "", /, **options: Any) -> Any:
        return options.pop("address").connect(**options)


class AsyncPoolConnection(psycopg.AsyncConnection[Any]):
    @classmethod
    async def connect(cls, _: str = "", /, **options: Any) -> Any:
        return await options.pop("address").connect_async(**options)


def conninfo_for(url: str, connect_seconds: int = CONNECT_SECONDS) -> str:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        # psycopg's message would repeat the URL, password and all.
        raise BadInput(
            "TOEDAC_DATABASE_URL is not a PostgreSQL URL; "
            "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        ) from None
    # Part of the password would be taken for the host or the port, and shown in the error.
    hosts = str(given.get("host", "")).split(",")
    if any("@" in h[1:] and h[0] != "/" for h in hosts) or str(given.get("port", "")).strip(
        "0123456789,"
    ):
        raise BadInput(
            "TOEDAC_DATABASE_URL has no valid host and port; "
            "in a password, write @ as %40 and / as %2F"
        )
    defaults = {"connect_timeout": connect_seconds, "application_name": "toedac"}
    return make_conninfo("", **{**defaults, **given, "client_encoding": "UTF8"})  # type: ignore[arg-type]
