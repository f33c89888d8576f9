"""Writing a thread, or a task with its descendants, as plain files."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toedac.archive.index import EVENT_LOG, FOR_GIT, INDEX, Erased, ExportedTask, Index
from toedac.archive.restore import new_folder
from toedac.domain import events as ev
from toedac.domain.errors import BadInput, Unreadable
from toedac.domain.state import TaskState
from toedac.domain.variables import concealed
from toedac.projections.narrate import narrate
from toedac.projections.report import report
from toedac.storage.audit import audit
from toedac.storage.blobs import digest
from toedac.storage.codec import Entry
from toedac.storage.holdings import Holdings
from toedac.storage.ids import one_match, searchable
from toedac.storage.log import Log
from toedac.storage.queries import SQL


@dataclass(frozen=True)
class Exported:
    id: str
    """The thread, or the root task."""
    folder: str
    tasks: list[str]
    events: int
    files: int
    purged: int


def find_exportable(log: Log, prefix: str) -> str:
    """A thread or a task."""
    found = [
        row["id"]
        for topic in (ev.TaskCreated.name, ev.ThreadOpened.name)
        for row in log.database.rows(
            SQL["streams_by_prefix"], {"prefix": searchable(prefix), "topic": topic}
        )
    ]
    return one_match(
        "task or thread", prefix, found, "`toedac list` and `toedac threads` show them"
    )


def export(log: Log, stream: str, folder: Path) -> Exported:
    """A child goes with its whole family. Tasks that are running are cut at one moment."""
    writer = _Writer(log, folder)
    with new_folder(folder):
        if isinstance(next(log.records(stream)).data, ev.ThreadOpened):
            thread = writer.thread(stream)
        else:
            while (state := log.load(stream, 1).state).parent:
                stream = state.parent
            thread = writer.task(stream, "")[0].thread
        index = writer.finish(thread)
    events = sum(task.version for task in index.tasks.values())
    sizes = (events, len(index.files) + 1, len(index.purged))
    return Exported(stream, str(folder), list(index.tasks), *sizes)


class _Writer:
    def __init__(self, log: Log, folder: Path) -> None:
        self._log, self._folder = log, folder
        self._end: int = log.database.rows(SQL["last_position"])[0]["position"]
        self._tasks: dict[str, ExportedTask] = {}
        self._files: dict[str, str] = {}
        self._blobs: set[str] = set()

    def thread(self, thread: str) -> str:
        entries = self._events(thread, "")
        events = [entry.record.data for entry in entries]
        roots = [event.task for event in events if isinstance(event, ev.TaskJoined)]
        states = [self.task(root, f"tasks/{root}/")[0] for root in roots]
        tasks = [{"id": s.id, "status": s.status, "goal": s.spec.target.goal} for s in states]
        self._json("state.json", {"id": thread, **events[0].model_dump(), "tasks": tasks})
        return thread

    def task(self, task: str, prefix: str) -> list[TaskState]:
        """Returns its state, and then its descendants'."""
        entries = self._events(task, prefix)
        state, head = self._log.load(task, len(entries))
        self._tasks[task] = ExportedTask(folder=prefix, version=state.version, head=head)
        for name in ("sessions", "evidence", "artifact"):
            (self._folder / prefix / name).mkdir()
        self._sessions(entries, prefix)
        self._evidence(entries, prefix)
        del entries
        below = [s for c in state.children for s in self.task(c, f"{prefix}children/{c}/")]
        told = report(state, below).model_dump(mode="json")
        self._json(f"{prefix}state.json", told | {"variables": concealed(state.variables)})
        return [state, *below]

    def finish(self, thread: str) -> Index:
        rows = self._log.database.rows(SQL["interleaving"], [list(self._tasks), self._end])
        gone = self._log.blobs.tombstones(self._blobs - set(self._files.values()))
        index = Index(
            format=1,
            thread=thread,
            tasks=self._tasks,
            order=tuple((row["id"], row["version"]) for row in rows),
            purged={
                k: Erased(at=t.at, actor=t.actor, reason=t.reason, pruned=t.pruned)
                for k, t in gone.items()
            },
            files=dict(sorted(self._files.items())),
        )
        for name, content in FOR_GIT.items():
            (self._folder / name).write_bytes(content)
        (self._folder / INDEX).write_bytes(index.model_dump_json(indent=1).encode() + b"\n")
        return index

    def _events(self, stream: str, prefix: str) -> list[Entry]:
        for problem in audit(self._log, stream, blobs=False).chain_problems:
            raise Unreadable(f"the history of {stream} is damaged: {problem}")
        [row] = self._log.database.rows(SQL["version_by_position"], [stream, self._end])
        if not row["version"]:
            raise BadInput(f"{stream} has only just been created; try again")
        entries = list(self._log.entries(stream, until=row["version"]))
        self._write(prefix + EVENT_LOG, b"".join(entry.stored + b"\n" for entry in entries))
        return entries

    def _sessions(self, entries: Sequence[Entry], prefix: str) -> None:
        sessions = defaultdict(list)
        for record in (entry.record for entry in entries):
            if record.session:
                line = record.model_dump(mode="json", include={"version", "at", "type", "phase"})
                subject, summary = narrate(record)
                sessions[record.session].append(line | {"subject": subject, "summary": summary})
        for number, lines in sessions.items():
            self._json(f"{prefix}sessions/{number}.json", {"session": number, "events": lines})

    def _evidence(self, entries: Sequence[Entry], prefix: str) -> None:
        holdings, names = Holdings.of(entries), defaultdict[str, set[str]](set)
        for event in (entry.record.data for entry in entries):
            for item in (
                event.artifacts if isinstance(event, ev.ActionChecked | ev.ChildReturned) else ()
            ):
                names[item.hash].add(f"{prefix}artifact/{item.hash[:12]}-{_portable(item.name)}")
        for key in holdings.labels:
            names.setdefault(key, {f"{prefix}evidence/{key}"})
        get = self._log.blobs.get
        for key in (holdings.parts(get) | holdings.files(get).keys()) - self._blobs:
            names.setdefault(key, {f"checkpoints/{key}"})
        self._blobs.update(names)
        for key, content in self._log.blobs.each(names):
            for name in names[key]:
                self._write(name, content)
        self._json(f"{prefix}evidence/index.json", holdings.labels)

    def _json(self, name: str, data: object) -> None:
        self._write(name, json.dumps(data, indent=2, ensure_ascii=False).encode() + b"\n")

    def _write(self, name: str, content: bytes) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._files[name] = digest(content)


def _portable(name: str) -> str:
    """A name that no file system or zip tool changes."""
    return re.sub(r"[^a-z0-9._-]+", "_", name.rpartition("/")[2].lower())[-80:].rstrip(".")
