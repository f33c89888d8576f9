"""Adding tasks that were not started here to a thread."""

from collections.abc import Sequence
from functools import reduce

from toedac.domain.commands import Command
from toedac.domain.events import Event
from toedac.domain.record import Record
from toedac.domain.thread import decide_thread, evolve_thread
from toedac.storage.blobs import digest
from toedac.storage.log import Log


def joining(
    log: Log, thread: str, creations: Sequence[Command]
) -> tuple[list[Record[Event]], dict[str, str]]:
    """The thread's next events, and the hash that they follow."""
    entries = list(log.entries(thread))
    state = reduce(evolve_thread, (entry.record for entry in entries), None)
    records: list[Record[Event]] = []
    for creation in creations:
        new = decide_thread(state, creation)
        state = reduce(evolve_thread, new, state)
        records += new
    return records, {thread: digest(entries[-1].stored)} if entries else {}
