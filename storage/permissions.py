"""Standing permissions in the log. The id of each one's stream begins with its project's hash."""

from contextlib import suppress
from datetime import UTC, datetime

from eventsourcing.persistence import StoredEvent

from toedac.domain.errors import Unreadable
from toedac.domain.events import Event, PermissionGiven, PermissionRevoked
from toedac.domain.permissions import FixPermission
from toedac.domain.record import Record, make_record
from toedac.domain.work import Actor
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log
from toedac.storage.queries import SQL

_ALL = "permission:"  # No task or thread has such an id, even in an export.


def in_force(log: Log, project: str) -> tuple[FixPermission, ...]:
    return tuple(record.data.permission for record in unrevoked(log, project))


def unrevoked(log: Log, project: str | None = None) -> list[Record[PermissionGiven]]:
    """Of one project or of all, the oldest first."""
    found: list[Record[PermissionGiven]] = []
    prefix = _ALL if project is None else _of_project(project)
    for row in log.database.rows(SQL["unrevoked_permissions"], {"prefix": prefix}):
        if digest(row["state"]) != (row["hash"] or b"").hex():
            raise Unreadable(f"the event that gave {row['stream']} was altered")
        found.append(log.mapper.decode(StoredEvent(row["stream"], 1, row["topic"], row["state"])))  # type: ignore[arg-type]
    return found


def giving(permission: FixPermission, actor: Actor) -> Record[Event]:
    """The first event of its stream, to be stored together with the answer."""
    event = PermissionGiven(permission=permission)
    return make_record(event, _stream(permission), 1, datetime.now(UTC), new_id(), actor)


def revoke(log: Log, permission: FixPermission, actor: Actor) -> None:
    stream, event = _stream(permission), PermissionRevoked(id=permission.id)
    [given] = log.entries(stream, until=1)
    record = make_record(event, stream, 2, max(datetime.now(UTC), given.record.at), new_id(), actor)
    with suppress(Conflict):  # It is revoked already.
        log.append([record], {stream: digest(given.stored)})


def _of_project(project: str) -> str:
    return f"{_ALL}{digest(project.encode(errors='replace'))[:32]}:"


def _stream(permission: FixPermission) -> str:
    return _of_project(permission.project) + permission.id
