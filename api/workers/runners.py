"""A worker's runners: starting them, hearing them out, and replacing those that fail."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

from toedac.workers.spawning import Message, Runner, Spawner

_TRIES, _BACKOFF = 5, 0.2


@dataclass(frozen=True)
class WorkerOptions:
    queues: Sequence[str]
    concurrency: int
    until_idle: bool
    tell: Callable[[str, str], None]
    """Takes a task's id and what became of it."""
    notice: Callable[[str], None]


class Runners:
    def __init__(self, spawner: Spawner, options: WorkerOptions) -> None:
        self.sessions: Counter[str] = Counter()
        """How many have ended in each status."""
        self._spawner, self._options = spawner, options
        self._at_work: set[Runner] = set()
        self._recalled = False
        self._notice_once = lru_cache(100)(options.notice)

    def __len__(self) -> int:
        return len(self._at_work)

    def recall(self) -> None:
        """Have each hand its task back, and start no more."""
        self._recalled = True
        for runner in self._at_work:
            runner.recall()

    async def drive(self, task: str) -> Message:
        """A runner that fails is replaced, for as long as the task gets anywhere."""
        failures = 0
        while "failed" in (outcome := await self.session(task)):
            self._options.tell(task, outcome["failed"])
            failures = 1 if outcome["advanced"] else failures + 1
            if failures == _TRIES:
                return {"unable": f"{outcome['failed']}, {_TRIES} times with no progress"}
            if failures > 1:
                await asyncio.sleep(_BACKOFF * failures)
        return outcome

    async def session(self, task: str, obstacle: str | None = None) -> Message:
        """The runner's last word."""
        if self._recalled:
            return {"idle": True}
        order = {"task": task, "queues": list(self._options.queues), "obstacle": obstacle}
        runner = await self._spawner.start(order)
        self._at_work.add(runner)
        if self._recalled:
            runner.recall()
        advanced = False
        with closing(runner):
            while message := await runner.receive():
                if "notice" in message:
                    self._notice_once(message["notice"])
                elif "advanced" in message:
                    advanced = True
                elif "began" not in message:
                    break
                elif obstacle is None:
                    verb = "taken over" if message["takeover"] else "started"
                    self._options.tell(task, f"{verb}: {message['began']}")
        self._at_work.discard(runner)
        outcome = (message or {"failed": "its runner died"}) | {"advanced": advanced}
        self._note(task, outcome)
        return outcome

    def _note(self, task: str, outcome: Message) -> None:
        if status := outcome.get("ended"):
            self.sessions[status] += 1
            reason = outcome["reason"]
            self._options.tell(task, status + (f" ({reason})" if reason != status else ""))
        elif "cut_off" in outcome:
            self._options.tell(task, f"left: {outcome['cut_off']}")
