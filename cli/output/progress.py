"""Telling a session's story as it happens: plain lines, and on a terminal a live last line."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from io import TextIOWrapper
from itertools import cycle
from typing import TextIO

from toedac.cli.output import crop, is_terminal, pad, paint, safe
from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.record import Record
from toedac.projections.narrate import narrate

# The line after each of these says as much.
_UNTOLD = (ev.AttemptFinished, ev.FixFinished, ev.HandlingFinished, ev.Observed, ev.FilesFound)
_UNTOLD_IN_CHILDREN = (ev.SessionStarted, ev.TargetFixed, ev.Suspended, ev.Ended)
_DOING = {
    ev.Slept: "sleeping",
    ev.AttemptFinished: "checking",
    ev.ActionChecked: "checking",
    ev.Observed: "estimating",
    ev.Estimated: "planning",
    ev.FailureRecorded: "deciding",
    ev.AttemptStarted: "running",
    ev.FixStarted: "fixing",
    ev.UndoStarted: "undoing",
}


def story_line(phase: str | None, subject: str, summary: str) -> str:
    return safe(f"{phase or '':<9}{pad(subject, 10)}  {summary}")


def output_line(action: str, line: str, stream: TextIO, indent: int = 9) -> str:
    margin = paint(safe(f"{'':<{indent}}{pad(action, 10)}  | "), "dim", stream)
    return f"{margin}{safe(line)}\n"


def style_of(event: ev.Event) -> str | None:
    if isinstance(event, ev.FailureRecorded | ev.EffectLost | ev.Stopping):
        return "red"
    if isinstance(event, ev.HandlingStarted | ev.RequestOpened | ev.Suspended):
        return "yellow"
    passed = isinstance(event, ev.ActionChecked) and event.passed
    return "green" if passed or getattr(event, "status", "") == "completed" else None


class ProgressPrinter:
    def __init__(self, stream: TextIO) -> None:
        # A descriptor of its own, since a `call` action borrows the standard ones.
        self._stream = os.fdopen(os.dup(stream.fileno()), "w", errors="backslashreplace")
        self._live = is_terminal(stream)
        self._lock, self._over = threading.Lock(), threading.Event()
        self._doing, self._since = "starting", time.monotonic()

    def __call__(self, path: tuple[str, ...], record: Record[ev.Event]) -> None:
        event = record.data
        if path and isinstance(event, _UNTOLD_IN_CHILDREN):
            return
        spoke = isinstance(event, ev.AttemptFinished) and event.said
        routine = isinstance(event, ev.SessionStarted) and event.epoch == 1
        repeated = isinstance(event, ev.ActionChecked) and not event.passed
        told = spoke or not (routine or repeated or isinstance(event, _UNTOLD))
        if not (told or self._live):
            return
        subject, summary = narrate(record)
        subject = "/".join((*path, subject))
        named = isinstance(event, ev.AttemptStarted | ev.FixStarted | ev.UndoStarted)
        self._doing = _DOING.get(type(event), "working") + f" {subject}" * named
        self._since = time.monotonic()
        if isinstance(event, ev.TaskCreated):
            summary = f"{record.stream}: {summary}"
        if told:
            line = story_line(record.phase, subject, summary)
            self._write((paint(line, style_of(event), self._stream) if self._live else line) + "\n")

    @contextmanager
    def showing_output(self) -> Iterator[Callable[[str, list[str]], None]]:
        """On standard error. If nobody reads that, it holds up nothing else."""
        raw = os.fdopen(os.dup(2), "wb", buffering=0)
        with TextIOWrapper(raw, errors="backslashreplace", write_through=True) as errors:
            shared = self._live and errors.isatty()

            def show(action: str, lines: list[str]) -> None:
                with self._lock if shared else nullcontext(), suppress(OSError, ValueError):
                    for line in lines:
                        errors.write("\x1b[K" * shared + output_line(action, line, errors))

            yield show

    def __enter__(self) -> "ProgressPrinter":
        if self._live:
            threading.Thread(target=self._spin, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._write("")
        with self._lock, suppress(OSError):
            self._stream.close()

    def _spin(self) -> None:
        frames = cycle("|/-\\")
        while not self._over.wait(0.12):
            with suppress(OSError, ValueError):
                columns = os.get_terminal_size(self._stream.fileno()).columns or 80
                waited = format_duration(int(time.monotonic() - self._since))
                line = crop(safe(f"{next(frames)} {self._doing}  {waited}"), columns - 1)
                self._write(paint(line, "dim", self._stream) + "\r", passing=True)

    def _write(self, text: str, passing: bool = False) -> None:
        # The task goes on even if nobody reads its progress any more.
        with self._lock, suppress(OSError):
            if not (passing and self._over.is_set()):
                self._stream.write("\x1b[K" * self._live + text)
                self._stream.flush()
