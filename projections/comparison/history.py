"""What a comparison needs of one task, from one pass over its events."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from toedac.domain import events as ev
from toedac.domain.checks import CheckResult
from toedac.domain.failures import Failure
from toedac.domain.phases import name_of, step_for
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID
from toedac.storage.codec import Entry
from toedac.storage.log import Log


@dataclass
class RunHistory:
    state: TaskState
    authorised: ev.TaskCreated | ev.Amended
    created: datetime
    started: datetime | None = None
    start: str | None = None
    """The checkpoint that it began with."""
    before_commits: bool = False
    """Whether a release ran it that recorded no commit."""
    reached: dict[str, int] = field(default_factory=dict)
    """By step and in order, its first event."""
    failures: dict[str, tuple[int, Failure]] = field(default_factory=dict)
    """By step, its first."""
    seconds: dict[str, float] = field(default_factory=dict)
    facts: dict[str, CheckResult] = field(default_factory=dict)
    """By probe, what it first saw."""

    @classmethod
    def of(cls, log: Log, state: TaskState) -> "RunHistory":
        entries = log.entries(state.id, until=state.version)
        first = next(entries).record
        assert isinstance(first.data, ev.TaskCreated)
        history = cls(state, first.data, first.at)
        for entry in entries:
            history._add(entry)
        return history

    @property
    def short(self) -> str:
        return self.state.id[:SHORT_ID]

    @property
    def began(self) -> datetime:
        return self.started or self.created

    @property
    def under_way(self) -> bool:
        return self.state.status in ("pending", "running", "sleeping", "paused")

    def _add(self, entry: Entry) -> None:
        record, event, steps = entry.record, entry.record.data, list[str]()
        match event:
            case ev.Amended():
                self.authorised = event
            case ev.SessionStarted():
                self.started = self.started or record.at
            case ev.TargetFixed() | ev.Forked() if not self.start:
                self.start = event.workspace
                self.before_commits = json.loads(entry.stored)["schema_version"] < 2
            case ev.Probed():
                self.facts.setdefault(event.probe, event.result)
            case ev.AttemptStarted():
                steps = [step_for("action", event.key.action)]
            case ev.AttemptFinished():
                step = step_for("action", event.key.action)
                self.seconds[step] = self.seconds.get(step, 0) + event.seconds
            case ev.AgentActed():
                steps = [step_for("action", event.action)]
                if event.failure:
                    self.failures.setdefault(steps[0], (record.version, event.failure))
            case ev.FailureRecorded() if not event.of_fix:
                steps = [event.step]
                self.failures.setdefault(event.step, (record.version, event.failure))
            case ev.TargetChecked():
                steps = [step_for("criterion", name) for name in event.results]
        for step in steps:
            self.reached.setdefault(step, record.version)


@dataclass
class RunPair:
    before: RunHistory
    after: RunHistory
    path: str
    """The actions that lead down to these two, each with a slash."""
    below: dict[str, "RunPair"]
    """By step, the latest child tasks where both have one."""

    @classmethod
    def of(cls, log: Log, before: TaskState, after: TaskState, path: str = "") -> "RunPair":
        below = {
            step: cls.of(log, log.load(old).state, log.load(new).state, f"{path}{name_of(step)}/")
            for step, progress in after.steps.items()
            if (new := progress.child) and (old := before.progress(step).child)
        }
        return cls(RunHistory.of(log, before), RunHistory.of(log, after), path, below)

    @property
    def both(self) -> tuple[RunHistory, RunHistory]:
        return self.before, self.after

    def family(self) -> Iterator["RunPair"]:
        yield self
        for pair in self.below.values():
            yield from pair.family()
