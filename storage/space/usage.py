"""The bytes that the database holds, by what they are for."""

from collections import Counter

from toedac.storage.log import Log
from toedac.storage.space.census import Census
from toedac.storage.space.queries import SQL

_MOST_EVENT_BYTES_READ = 200 * 2**20


def usage(log: Log) -> dict[str, int]:
    """The parts add up to all of toedac's tables and indexes."""
    tables = Counter({row["name"]: row["bytes"] for row in log.database.rows(SQL["tables"])})
    events, blobs = tables.pop("events"), tables.pop("blobs")
    learnt = sum(tables.pop(name) for name in list(tables) if name.startswith("experience_"))
    parts = {"events": events}
    stored = _stored(log, None)
    if events > _MOST_EVENT_BYTES_READ:  # Telling them apart would take too long.
        parts["checkpoints and evidence"] = stored
    else:
        (census := Census(log)).read_on()
        held = [task.holdings for task in census.tasks.values()]
        cited = {key for each in held for key in each.labels.keys() - each.manifests.keys()}
        data, evidence = _stored(log, census.event_data), _stored(log, cited - census.event_data)
        parts = {"events": events + data, "checkpoints": stored - data - evidence}
        parts["evidence and artifacts"] = evidence
    return parts | {
        "their index and free room": max(blobs - stored, 0),
        "experience": learnt,
        "timelines and other tables": tables.total(),
    }


def _stored(log: Log, keys: set[str] | None) -> int:
    wanted = {"keys": None if keys is None else list(keys)}
    return int(log.database.rows(SQL["stored_bytes"], wanted)[0]["bytes"])
