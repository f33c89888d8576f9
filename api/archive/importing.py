"""Storing an export: all of it or nothing. Its tasks can be read and forked, but never driven."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from toedac.archive.index import Folder
from toedac.archive.reading import Contents, read_export
from toedac.domain import commands as cmd
from toedac.domain.errors import BadInput, Refused
from toedac.domain.events import TaskImported
from toedac.domain.record import make_record
from toedac.domain.text import clean
from toedac.domain.work import Actor
from toedac.engine.session.creation import joining
from toedac.storage.blobs import digest
from toedac.storage.codec import Entry, seal
from toedac.storage.database import Cursor
from toedac.storage.follower import Follower
from toedac.storage.ids import new_id
from toedac.storage.log import Conflict, Log, import_stream
from toedac.storage.queries import SQL
from toedac.storage.space.claims import hold_off_prunes
from toedac.storage.space.erasing import note_as_pruned


@dataclass(frozen=True)
class Imported:
    thread: str
    tasks: list[str]
    """All that the export holds, parents first."""
    added: list[str]
    extended: list[str]
    events: int
    """How many were new."""
    unpruned: int = 0
    """How many blobs that had been pruned it has brought back."""


def import_folder(log: Log, path: Path, actor: Actor, followers: Sequence[Follower]) -> Imported:
    """``followers`` try the events first, since one that they cannot take would stop them all."""
    try:
        folder = Folder(path)
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None
    contents = read_export(folder)
    for tombstone in log.blobs.tombstones(contents.needed, local=True).values():
        raise Refused(f"{path} needs blob {tombstone.hash[:12]}, which was {tombstone}")
    for follower in followers:
        follower.catch_up()
    while True:
        entries: list[Entry] = []
        with suppress(Conflict), log.appending(entries) as cursor:
            cursor.execute(SQL["lock"], ["import"])
            hold_off_prunes(cursor)
            known = _known_versions(log, contents)
            erased = log.blobs.tombstones(contents.blobs & folder.places.keys()).values()
            _store_blobs(log, cursor, folder, contents)
            new = [e for e in contents.entries if e.originator_version > known[e.originator_id]]
            changed = list(dict.fromkeys(entry.originator_id for entry in new))
            if new:
                for follower in followers:
                    if problem := follower.rehearse(cursor, [entry.record for entry in new]):
                        folder.refuse(f"its events do not fit what is stored here ({problem})")
                entries += [*_markers(log, folder, contents, changed, known, actor), *new]
            added, extended = (
                [t for t in changed if bool(known[t]) == had] for had in (False, True)
            )
            tasks, unpruned = list(contents.states), sum(each.pruned for each in erased)
            return Imported(folder.index.thread, tasks, added, extended, len(new), unpruned)


def _known_versions(log: Log, contents: Contents) -> dict[str, int]:
    """How many events of each task are here already. The hash chain lets one stand for all."""
    rows = log.database.rows(SQL["last_versions"], [list(contents.states)])
    known = dict.fromkeys(contents.states, 0) | {row["id"]: row["version"] for row in rows}
    for entry in contents.entries:
        task, version = entry.originator_id, entry.originator_version
        if version == min(known[task], contents.states[task].version):
            [ours] = log.entries(task, version - 1, version)
            if ours.stored != entry.stored:
                raise Refused(
                    f"task {task} is here already with another history. Nothing was imported"
                )
            if version < contents.states[task].version and not log.is_imported(task):
                raise Refused(
                    f"task {task} is this installation's own, and the export has events that it "
                    "lacks; import it into another home. Nothing was imported"
                )
    return known


def _store_blobs(log: Log, cursor: Cursor, folder: Folder, contents: Contents) -> None:
    lacking = contents.blobs - log.blobs.sizes(contents.blobs).keys()
    with log.blobs.writing(cursor) as write:
        for key in sorted(lacking & folder.places.keys()):
            write(key, folder.get(key))
    gone = lacking - folder.places.keys()
    for key in gone - log.blobs.tombstones(gone).keys():
        erased = folder.index.purged[key]
        if erased.pruned:
            note_as_pruned(cursor, key, erased.at, clean(erased.actor))
        else:
            tombstone = [key, erased.at, clean(erased.actor), clean(erased.reason), False]
            cursor.execute(SQL["add_tombstone"], tombstone)


def _markers(
    log: Log,
    folder: Folder,
    contents: Contents,
    changed: list[str],
    known: dict[str, int],
    actor: Actor,
) -> list[Entry]:
    """This installation's own events: the tasks join their thread, and are marked as imported."""
    command, now = new_id(), datetime.now(UTC)
    states = [contents.states[task] for task in changed]
    creations = [
        cmd.CreateTask(
            s.id,
            s.thread,
            s.project,
            s.workspace,
            s.spec,
            origin=s.origin.task if s.origin else None,
        )
        for s in states
        if not known[s.id] and not s.parent
    ]
    commands = [cmd.Command(command, now, actor, creation) for creation in creations]
    records, heads = joining(log, folder.index.thread, commands)
    for state in states:
        earlier = list(log.entries(stream := import_stream(state.id)))
        event = TaskImported(source=clean(folder.path.resolve().name), version=state.version)
        records.append(make_record(event, stream, len(earlier) + 1, now, command, actor))
        heads |= {stream: digest(earlier[-1].stored)} if earlier else {}
    entries = []
    for record in records:
        entries.append(seal(record, heads.get(record.stream), {}))
        heads[record.stream] = digest(entries[-1].stored)
    return entries
