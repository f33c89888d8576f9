"""Reading an export's events, and checking that they are whole and belong together."""

import json
from dataclasses import dataclass

from eventsourcing.persistence import StoredEvent

from toedac.archive.index import EVENT_LOG, INDEX, Folder
from toedac.domain.errors import Unreadable
from toedac.domain.evolve import evolve
from toedac.domain.state import TaskState
from toedac.projections.report import report
from toedac.storage.blobs import digest
from toedac.storage.codec import Entry, RecordMapper
from toedac.storage.holdings import Holdings


@dataclass(frozen=True)
class Contents:
    entries: list[Entry]
    """Of all tasks, in the order in which they were stored."""
    states: dict[str, TaskState]
    blobs: set[str]
    needed: set[str]


def read_export(folder: Folder) -> Contents:
    index, streams, states = folder.index, {}, {}
    blobs, needed, manifests = set[str](), set[str](), set[str]()
    for task in index.tasks:
        streams[task], states[task] = _read_task(folder, task)
        holdings = Holdings.of(streams[task])
        parts = holdings.parts(folder.get)
        blobs.update(holdings.labels, parts, holdings.files(folder.get))
        needed.update(holdings.needed, parts)
        manifests.update(holdings.manifests, parts)
    needed -= {key for key in manifests if key in index.purged and index.purged[key].pruned}
    for key in sorted((blobs - index.purged.keys() | needed) - folder.places.keys()):
        folder.refuse(f"blob {key[:12]} is missing")
    entries: list[Entry] = []
    reached: dict[str, int] = {}
    for task, version in index.order:
        if task not in states or not reached.get(task, 0) < version <= states[task].version:
            folder.refuse(f"the order in {INDEX} does not fit the events")
        if (parent := states[task].parent) and parent not in reached:
            folder.refuse(f"task {task} comes without its parent")
        entries += streams[task][reached.get(task, 0) : version]
        reached[task] = version
    for task, state in states.items():
        if reached.get(task) != state.version:
            folder.refuse(f"the order in {INDEX} does not fit the events")
        children = {child for child, other in states.items() if other.parent == task}
        if state.thread != index.thread or task == index.thread or set(state.children) != children:
            folder.refuse(f"task {task} lacks its thread or one of its children")
    return Contents(entries, states, blobs, needed)


def _read_task(folder: Folder, task: str) -> tuple[list[Entry], TaskState]:
    listed, mapper = folder.index.tasks[task], RecordMapper(folder)
    name, entries, state, head = listed.folder + EVENT_LOG, [], None, None
    for version, line in enumerate(folder.lines(name), 1):
        try:
            record = mapper.decode(StoredEvent(task, version, json.loads(line)["type"], line))
            if (record.stream, record.version, record.previous) != (task, version, head):
                folder.refuse(f"line {version} of {name} does not follow from the line before")
            state, head = evolve(state, record), digest(line)
            if version == listed.version:
                report(state, ())
        except Unreadable as error:
            raise Unreadable(f"{folder.path / name}: {error}. Nothing was imported") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            folder.refuse(f"line {version} of {name} is no event that can stand there")
        entries.append(Entry(task, version, record, line))
    if state is None or (state.version, head) != (listed.version, listed.head):
        folder.refuse(f"{name} does not end with the event that {INDEX} names")
    return entries, state
