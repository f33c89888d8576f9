"""Erasing blobs a batch at a time, and handing their room back to the disk."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from toedac.storage.codec import Entry
from toedac.storage.database import Cursor, Database
from toedac.storage.files.disks import DiskFull, has_room
from toedac.storage.log import Log
from toedac.storage.space.queries import SQL

Hindrance = Literal["little", "busy", "no_room", "locked"]
_ASKED_AT_ONCE = 20_000
_WORTH_A_REWRITE = 0.05


class Weight(NamedTuple):
    size: int
    stored: int
    """After the database has compressed it."""


def weights(database: Database, keys: Iterable[str]) -> dict[str, Weight]:
    """Of those that are present."""
    keys, found = list(keys), {}
    for start in range(0, len(keys), _ASKED_AT_ONCE):
        for row in database.rows(SQL["weights"], [keys[start : start + _ASKED_AT_ONCE]]):
            found[row["hash"]] = Weight(row["size"], row["stored"])
    return found


@contextmanager
def without_writers(log: Log, entries: list[Entry]) -> Iterator[Cursor]:
    """As ``Log.appending``, while nobody can store or claim a blob."""
    while True:
        with log.appending(entries) as cursor:
            if next(cursor.execute(SQL["hold_off_writers"]))["locked"]:
                yield cursor
                return
        time.sleep(0.02)


def erase(cursor: Cursor, blobs: dict[str, Weight], at: datetime, actor: str) -> None:
    cursor.execute(SQL["mark_pruned"], [list(blobs), at, actor, True])
    cursor.execute(SQL["count_batch"], [sum(weight.stored for weight in blobs.values())])


def note_as_pruned(cursor: Cursor, key: str, at: datetime, actor: str) -> None:
    """Explains a gap in an import, and erases nothing."""
    cursor.execute(SQL["mark_pruned"], [[key], at, actor, False])


def shrink(database: Database, embedded_in: Path | None) -> tuple[int, Hindrance | None]:
    """The bytes by which the table's files have shrunk, and why not by more.

    PostgreSQL reuses the room of deleted rows, but gives it up only by writing the table anew.
    That takes room for a copy of what stays, and holds up whoever needs a blob.
    """
    [before] = database.rows(SQL["blobs_on_disk"])
    database.rows(SQL["vacuum"])
    [now] = database.rows(SQL["blobs_on_disk"])
    loose = now["loose"]
    hindrance: Hindrance | None
    if loose < _WORTH_A_REWRITE * before["bytes"]:
        hindrance = "little" if loose else None
    elif now["runners"]:
        hindrance = "busy"
    elif embedded_in and not has_room(embedded_in, 2 * max(before["bytes"] - loose, 2**24)):
        hindrance = "no_room"  # The copy goes into the write-ahead log too.
    else:
        hindrance = _rewrite(database, now["file"])
    if loose and not hindrance:
        database.rows(SQL["rewritten"], [loose])
        if embedded_in:  # Only then does the server let go of its write-ahead log.
            database.rows(SQL["checkpoint"])
    [now] = database.rows(SQL["blobs_on_disk"])
    return max(before["bytes"] - now["bytes"], 0), hindrance


def _rewrite(database: Database, file: int) -> Hindrance | None:
    with suppress(DiskFull):
        for _ in range(10):  # A reader has the table only for a moment, and a backup for long.
            database.rows(SQL["rewrite"])
            if database.rows(SQL["blobs_on_disk"])[0]["file"] != file:
                return None
            time.sleep(0.1)
        return "locked"
    return "no_room"
