"""Showing an agent's output while it works. All of it is done beside the turn, and can fail."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from toedac.domain.errors import ToedacError
from toedac.domain.phases import name_of
from toedac.domain.text import count, safe
from toedac.domain.work import Process
from toedac.engine.reasoning.agent import Driver
from toedac.engine.session.context import Context
from toedac.execution.processes.tail import OutputTail, Printed
from toedac.execution.waiting import Background
from toedac.storage.live import LiveKey, LiveLines

BURST, LINES_A_SECOND, LONGEST = 200, 20, 500
_LOOK_SECONDS, _PATIENCE_SECONDS = 0.2, 1.0
_MOST_READ = 10 * BURST


class Throttle:
    """Makes lines fit to show, and lets through the latest of too many."""

    def __init__(self, tell: Callable[[str], str], mask: Callable[[str], str]) -> None:
        self._tell, self._mask = tell, mask
        self._allowance, self._then = float(BURST), 0.0

    def admit(self, printed: Printed, now: float) -> list[str]:
        self._allowance = min(self._allowance + (now - self._then) * LINES_A_SECOND, BURST)
        self._then, read = now, printed.lines[-_MOST_READ:]
        # Masked again, since JSON may have spelt a secret otherwise; and only then cut short.
        text = self._mask("\n".join(map(self._tell, read)))
        lines = [line.rstrip() for line in text.split("\n") if line.strip()]
        kept = lines[-max(int(self._allowance), 1) :]
        self._allowance = max(self._allowance - len(kept), 0)
        skipped = len(printed.lines) - len(read) + len(lines) - len(kept)
        amount = "output" if printed.after_gap else count(skipped, "line")
        notes = [f"[… {amount} skipped …]"] if skipped or printed.after_gap else []
        return notes + [safe(line[:LONGEST]) + "…" * (len(line) > LONGEST) for line in kept]


class Publisher:
    """Keeps the latest lines in the database. It has a thread, so that nobody waits for that."""

    def __init__(self, live: LiveLines, key: LiveKey) -> None:
        self._live, self._key = live, key
        self._lines: deque[str] = deque(maxlen=BURST + 1)
        self._total, self._over = 0, False
        self._news = threading.Condition()
        self._writer: Background[None] | None = None

    def add(self, lines: list[str]) -> None:
        with self._news:
            if not self._over:
                self._lines += lines
                self._total += len(lines)
                self._writer = self._writer or Background(self._write)
                self._news.notify()

    def close(self) -> None:
        with self._news:
            self._over = True
            self._news.notify()
        if self._writer:
            self._writer.finished(_PATIENCE_SECONDS)

    def _write(self) -> None:
        written = 0
        while news := self._beyond(written):
            try:
                self._live.put(self._key, *news)
                written = news[0]
            except ToedacError:  # The runner itself will report a lost database.
                time.sleep(_PATIENCE_SECONDS)
        with suppress(ToedacError):
            self._live.drop(self._key.turn)

    def _beyond(self, written: int) -> tuple[int, list[str]] | None:
        with self._news:
            self._news.wait_for(lambda: self._over or self._total > written)
            return None if self._over else (self._total, list(self._lines))


@contextmanager
def broadcast(context: Context, action: str, driver: Driver, process: Process) -> Iterator[None]:
    machine, subject = context.machine, "/".join((*_path(context), action))
    key = LiveKey(process.mark, context.state.id, subject, machine.runner.mark)
    tail = OutputTail(machine.spool, process.mark, machine.vault)
    throttle = Throttle(driver.tell, machine.vault.scrub)
    publisher, over = Publisher(context.runtime.log.live, key), threading.Event()
    show = partial(context.runtime.show_output, subject)

    def relay() -> None:
        final = False
        while not final:
            final = over.wait(_LOOK_SECONDS)
            now = time.monotonic() + (1 if final else 0)  # Its last words get a second's share.
            if lines := throttle.admit(tail.read(final), now):
                if not final:
                    publisher.add(lines)
                show(lines)

    relaying = Background(relay)
    try:
        yield
    finally:
        over.set()
        relaying.finished(_PATIENCE_SECONDS)
        publisher.close()
        if relaying.error:
            context.runtime.notice(f"warning: {subject} could not be watched: {relaying.error!r}")


def _path(context: Context) -> list[str]:
    """The actions that lead down to this task."""
    if (parent := context.parent) is None:
        return []
    steps = (s for s, each in parent.state.open.items() if each.started.child == context.state.id)
    return [*_path(parent), *map(name_of, steps)]
