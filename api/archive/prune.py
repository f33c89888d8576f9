"""Erasing the checkpoints and bulky evidence of old, finished tasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from toedac.archive.prunable import Prunable
from toedac.domain.events import BlobsPruned
from toedac.domain.record import make_record
from toedac.domain.work import Actor
from toedac.execution import faults
from toedac.storage.codec import Entry, seal
from toedac.storage.ids import new_id
from toedac.storage.log import Log
from toedac.storage.space.erasing import (
    Hindrance,
    Weight,
    erase,
    shrink,
    weights,
    without_writers,
)

# Running tasks wait while a batch is erased.
_BATCH_BLOBS, _BATCH_BYTES = 5000, 64 * 2**20


@dataclass(frozen=True)
class PruneReport:
    before: datetime
    dry_run: bool
    tasks: int
    """Those that have lost something."""
    blobs: int
    bytes: int
    """As they were stored, which is compressed."""
    checkpoint_bytes: int
    evidence_bytes: int
    returned_bytes: int
    """By how much the files of the table of blobs have shrunk."""
    not_returned: Hindrance | None
    """Why the rest is only free for the database to use again."""
    unfinished: int
    """Tasks of that age that keep what they have, since they can go on."""


def prune(
    log: Log, before: datetime, actor: Actor, dry_run: bool, embedded_in: Path | None
) -> PruneReport:
    """Each batch is whole or not at all, and the next prune finds whatever this one has left."""
    found, returned, hindrance = Prunable(log, before), 0, None
    erased = found.blobs
    if not dry_run:
        erased = {}
        for batch in _batches(found.blobs):
            erased |= _erase(log, found, batch, before, actor)
            faults.reach("pruned")
        log.blobs.claims.drop(found.spent_claims)
        returned, hindrance = shrink(log.database, embedded_in)
    total = sum(weight.stored for weight in erased.values())
    evidence = sum(weight.stored for key, weight in erased.items() if key in found.evidence)
    return PruneReport(
        before=before,
        dry_run=dry_run,
        tasks=len(found.losers(erased)),
        blobs=len(erased),
        bytes=total,
        checkpoint_bytes=total - evidence,
        evidence_bytes=evidence,
        returned_bytes=returned,
        not_returned=hindrance,
        unfinished=found.unfinished,
    )


def _batches(blobs: dict[str, Weight]) -> Iterator[list[str]]:
    batch, held = [], 0
    for place, (key, weight) in enumerate(blobs.items(), 1):
        batch.append(key)
        held += weight.stored
        if len(batch) == _BATCH_BLOBS or held >= _BATCH_BYTES or place == len(blobs):
            yield batch
            batch, held = [], 0


def _erase(
    log: Log, found: Prunable, batch: list[str], before: datetime, actor: Actor
) -> dict[str, Weight]:
    entries: list[Entry] = []
    found.keep_up()  # So that little is left to read while writers wait.
    with without_writers(log, entries) as cursor:
        found.keep_up(settled=True)
        if going := weights(log.database, (key for key in batch if not found.is_kept(key))):
            erase(cursor, going, now := datetime.now(UTC), actor.name)
            size = sum(weight.stored for weight in going.values())
            event = BlobsPruned(before=before, erased=len(going), bytes=size)
            record = make_record(event, f"prune:{new_id()}", 1, now, new_id(), actor)
            entries.append(seal(record, None, {}))
    return going
