"""Erasing a blob for every task that has it, and recording who did that and why."""

from contextlib import suppress
from datetime import UTC, datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide import decide
from toedac.domain.errors import BadInput, Refused
from toedac.domain.record import make_record
from toedac.domain.text import shorten
from toedac.domain.work import Actor
from toedac.execution.secrets.vault import vault_for
from toedac.storage.blobs import digest
from toedac.storage.codec import Entry, seal
from toedac.storage.holdings import FOR_FILES, PART, Holdings
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log, import_stream
from toedac.storage.queries import SQL

_SHARERS_NAMED = 200


def purge(log: Log, task: str, key: str, actor: Actor, reason: str = "") -> list[str]:
    """Returns the other tasks that had the blob. One that is purged already is left as it is."""
    labels = _holders(log, task, key)
    if task not in labels:
        raise BadInput(f"task {task} has no blob {key}")
    others = [other for other in labels if other != task]
    event = ev.EvidencePurged(
        hash=key,
        label=shorten(labels[task]),
        reason=shorten(vault_for(log.load(task).state).scrub(reason), 1000),
        shared_with=tuple(others[:_SHARERS_NAMED]),
    )
    command = cmd.Command(new_id(), datetime.now(UTC), actor, cmd.Purge(event))
    while all(tombstone.pruned for tombstone in log.blobs.tombstones([key]).values()):
        with suppress(Conflict), log.appending([_entry(log, task, command, event)]) as cursor:
            cursor.execute(SQL["add_tombstone"], [key, command.at, actor.name, event.reason, True])
    return others


def _holders(log: Log, task: str, key: str) -> dict[str, str]:
    """By task, what the blob is to it."""
    labels = {}
    mentioning = (row["id"] for row in log.database.rows(SQL["tasks_mentioning"], {"hash": key}))
    for name in dict.fromkeys((task, *mentioning)):
        holdings = Holdings.of(log.entries(name))
        if key in holdings.needed or key in holdings.parts(log.blobs.get):
            raise Refused(
                f"blob {key[:12]} ({holdings.labels.get(key, PART)}) cannot be purged; "
                f"task {name} needs it {holdings.needed.get(key, FOR_FILES)}"
            )
        if key in holdings.labels:
            labels[name] = holdings.labels[key]
        elif file := holdings.files(log.blobs.get).get(key):
            labels[name] = f"file: {file[0]}"
    return labels


def _entry(log: Log, task: str, command: cmd.Command, event: ev.EvidencePurged) -> Entry:
    if imports := list(log.entries(import_stream(task))):
        place = (import_stream(task), len(imports) + 1)
        aside = ev.ImportPurged(**dict(event))
        record = make_record(aside, *place, command.at, command.id, command.actor)
        return seal(record, digest(imports[-1].stored), {})
    state, head = log.load(task)
    [record] = decide(state, command)
    return seal(record, head, {})
