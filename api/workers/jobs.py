"""Procrastinate, inside toedac's schema and patient with a database that is away."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import procrastinate
import psycopg
from eventsourcing.utils import retry
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager

from toedac.domain.errors import Unavailable
from toedac.storage.address import AsyncPoolConnection
from toedac.storage.database import Database
from toedac.workers.queries import SQL

T = TypeVar("T")
_RETRY_SECONDS = 0.3


@retry(Unavailable, max_attempts=3)
def install_schema(database: Database) -> None:
    if database.rows(SQL["has_jobs_table"]):
        return
    with database.transaction() as cursor:
        cursor.execute(SQL["lock_schema"])
        if cursor.execute(SQL["has_jobs_table"]).fetchone() is None:
            cursor.execute(SchemaManager.get_schema(), prepare=False)
            cursor.execute(SQL["bind_functions"], prepare=False)


class JobConnector(procrastinate.PsycopgConnector):
    """On any error Procrastinate would take no more jobs until its longest had ended."""

    def __init__(self, database: Database) -> None:
        self.patient = True
        super().__init__(
            connection_class=AsyncPoolConnection,
            # It commits at once: a frozen worker must not keep others from the job that it fetched.
            kwargs={"address": database.address, "prepare_threshold": None},
            min_size=1,
            max_size=2,
            timeout=2,
            reconnect_timeout=2,
        )

    async def execute_query_async(self, query: Any, **arguments: Any) -> None:
        await self._insist(super().execute_query_async, query, arguments)

    async def execute_query_one_async(self, query: Any, **arguments: Any) -> dict[str, Any]:
        return dict(await self._insist(super().execute_query_one_async, query, arguments))

    async def execute_query_all_async(self, query: Any, **arguments: Any) -> list[dict[str, Any]]:
        return list(await self._insist(super().execute_query_all_async, query, arguments))

    async def _insist(
        self, execute: Callable[..., Awaitable[T]], query: str, arguments: dict[str, Any]
    ) -> T:
        qualified = re.sub(r"\bprocrastinate_", "toedac.procrastinate_", query)
        while True:
            try:
                return await execute(qualified, **arguments)
            except ConnectorException as error:
                if not (self.patient and isinstance(error.__cause__, psycopg.OperationalError)):
                    raise
            await asyncio.sleep(_RETRY_SECONDS)
