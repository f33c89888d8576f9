"""The eventsourcing application, on tables that the migrations made."""

from collections.abc import Mapping, Sequence
from typing import Any

from eventsourcing.application import Application
from eventsourcing.persistence import EventStore, InfrastructureFactory, StoredEvent
from eventsourcing.postgres import (
    PostgresAggregateRecorder,
    PostgresApplicationRecorder,
    PostgresFactory,
)
from eventsourcing.utils import Environment, EnvType

from toedac.storage.codec import RecordMapper
from toedac.storage.database import Database
from toedac.storage.packed import Packed, bigints, byteas, texts
from toedac.storage.queries import SQL

BATCH = 1000
_NO_BLOBS = texts([]), byteas([])


class OneStatementRecorder(PostgresApplicationRecorder):
    """Stores blobs, takes the lock, inserts and notifies in a single round trip."""

    def __init__(self, database: Database) -> None:
        super().__init__(database.datastore, events_table_name="events")
        self.channel_name = "toedac_events"
        self._database = database

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        self._database.send(SQL["append"], append_parameters(stored_events, kwargs["blobs"]))


def append_parameters(events: Sequence[StoredEvent], blobs: Mapping[str, bytes]) -> list[Packed]:
    return [
        texts([event.originator_id for event in events]),  # type: ignore[misc]
        bigints([event.originator_version for event in events]),
        texts([event.topic for event in events]),
        byteas([event.state for event in events]),
        *((texts(blobs), byteas(blobs.values())) if blobs else _NO_BLOBS),
    ]


class _Factory(PostgresFactory):
    def __init__(self, env: Environment, database: Database) -> None:
        # The library's own constructor would open a second pool, from environment variables.
        self.env, self.datastore = env, database.datastore

    def close(self) -> None:
        """The pool is the database's, and outlasts an application that failed to open."""


class TaskApplication(Application[str]):
    name = "toedac"
    log_section_size = BATCH

    def __init__(self, database: Database, mapper: RecordMapper) -> None:
        self._database, self._mapper = database, mapper
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        """Leaves out the process's variables, which may be meant for another application."""
        return Environment(name, {"IS_SNAPSHOTTING_ENABLED": "y"})

    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        return _Factory(env, self._database)

    def construct_mapper(self) -> RecordMapper:
        return self._mapper

    def construct_recorder(self) -> OneStatementRecorder:
        return OneStatementRecorder(self._database)

    def construct_snapshot_store(self) -> EventStore[str]:
        recorder = PostgresAggregateRecorder(
            self._database.datastore, events_table_name="snapshots"
        )
        return EventStore(self._mapper, recorder)
