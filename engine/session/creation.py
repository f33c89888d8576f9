"""Creating a task, whether an owner, an agent, a parent or a fork asks for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce

from toedac.domain.commands import Command, CreateTask, Intent
from toedac.domain.decide import decide
from toedac.domain.events import Event
from toedac.domain.evolve import evolve
from toedac.domain.record import Record
from toedac.domain.thread import decide_thread, evolve_thread
from toedac.domain.work import Actor
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log


def first_events(
    actor: Actor, creation: CreateTask, then: Intent | None = None
) -> list[Record[Event]]:
    """``then`` is part of the same step. A child's are stored with its parent's intent."""
    command = Command(new_id(), datetime.now(UTC), actor, creation)
    [created] = decide(None, command)
    return [
        created,
        *(decide(evolve(None, created), replace(command, intent=then)) if then else ()),
    ]


def create_task(
    log: Log, actor: Actor, creation: CreateTask, then: Intent | None = None
) -> Record[Event]:
    """Store a task that has no parent, in its thread. Returns its first event."""
    records = first_events(actor, creation, then)
    command = Command(records[0].command, records[0].at, actor, creation)
    # After a conflict the task exists if only the acknowledgement was lost.
    while not any(log.entries(creation.task)):
        joined, heads = joining(log, creation.thread, [command])
        with suppress(Conflict):
            log.append([*joined, *records], heads)
            break
    return records[0]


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
