"""Every task's holdings, read from the log itself, since a projection may be behind."""

from dataclasses import dataclass, field
from datetime import datetime

from toedac.domain import events as ev
from toedac.domain.forking import checkpoint_in
from toedac.storage.application import BATCH
from toedac.storage.codec import Entry, data_blob
from toedac.storage.database import reported
from toedac.storage.holdings import Holdings
from toedac.storage.log import Log, import_stream

_IMPORTS = import_stream("")


@dataclass
class CountedTask:
    id: str
    family: str
    """Its root task."""
    at: datetime
    """Of its last event, or of its import if that came later."""
    reads: list[str]
    """Other tasks, with whose start its children's protected files are compared."""
    outside: bool
    ended: bool = False
    completed: bool = False
    last_checkpoint: str | None = None
    holdings: Holdings = field(default_factory=Holdings)


class Census:
    def __init__(self, log: Log) -> None:
        self._log, self._position = log, 0
        self.tasks: dict[str, CountedTask] = {}
        self.families: dict[str, list[CountedTask]] = {}
        self.event_data: set[str] = set()
        """Of all streams, and not only of tasks."""
        self.patches: set[str] = set()
        """Which experience shows."""
        self._imported: dict[str, datetime] = {}

    def read_on(self) -> set[str]:
        """Returns the tasks that have had events since the last call."""
        touched = set()
        while True:
            with reported():
                page = self._log.application.recorder.select_notifications(
                    self._position + 1, BATCH
                )
            for stored in page:
                stream, self._position = str(stored.originator_id), stored.id
                self.event_data.update(filter(None, [data_blob(stored.state)]))
                if stream.startswith(_IMPORTS):  # It may come just before the task's first event.
                    touched.add(task := stream.removeprefix(_IMPORTS))
                    self._imported[task] = self._log.mapper.decode(stored).at
                elif stream in self.tasks or stored.topic == ev.TaskCreated.name:
                    touched.add(stream)
                    self._add(self._log.mapper.to_domain_event(stored))
            if len(page) < BATCH:
                break
        touched &= self.tasks.keys()
        for task in touched & self._imported.keys():
            self.tasks[task].at = max(self.tasks[task].at, self._imported[task])
        return touched

    def _add(self, entry: Entry) -> None:
        record, event = entry.record, entry.record.data
        if isinstance(event, ev.TaskCreated):
            family = self.tasks[event.parent].family if event.parent else record.stream
            reads = [*event.suspects.values(), *filter(None, [event.predecessor])]
            counted = CountedTask(record.stream, family, record.at, reads, event.spec.outside)
            self.tasks[record.stream] = counted
            self.families.setdefault(family, []).append(counted)
        elif isinstance(event, ev.AgentCured) and event.patch:
            self.patches.add(event.patch)
        task = self.tasks[record.stream]
        task.at, task.ended = max(task.at, record.at), task.ended or isinstance(event, ev.Ended)
        task.completed |= isinstance(event, ev.Ended) and event.status == "completed"
        task.last_checkpoint = checkpoint_in(event) or task.last_checkpoint
        task.holdings.add(entry)
