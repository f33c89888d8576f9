"""exec, which speaks on standard error alone, and only about failures."""

import os
import stat
import sys
import termios
import tty
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toedac.cli.options import Label, Many
from toedac.cli.output import notice, paint, print_json, safe
from toedac.cli.permissions import confirmation
from toedac.domain.text import one_line

if TYPE_CHECKING:
    from toedac.domain.events import Event
    from toedac.domain.failures import Candidate
    from toedac.domain.record import Record
    from toedac.rows import Permission

commands = typer.Typer()


@commands.command("exec", context_settings={"allow_interspersed_args": False})
def execute(
    words: Annotated[list[str], typer.Argument(metavar="-- CMD ARGS...", help="What to run.")],
    allow: Annotated[
        Many, typer.Option(metavar="PATTERN", help="Let fixes like this run unasked.")
    ] = None,
    check: Annotated[
        Many, typer.Option(metavar="CMD", help="Must pass afterwards, or the exit code is 4.")
    ] = None,
    label: Label = None,
    json: Annotated[
        bool,
        typer.Option("--json", help="Print the task as JSON; the output goes to standard error."),
    ] = False,
) -> None:
    """Run any command as it is, and heal it if it fails."""
    from toedac.executing import Execution, leave

    person = None if (keyboard := _keyboard()) is None else _AtTerminal(keyboard)
    teller = _Teller(bool(person))
    execution = Execution(words, allow or (), check or (), notice, teller, person, json, label)
    code = execution.run()
    if json:
        told = execution.report.model_dump(mode="json") if execution.report else {}
        print_json({**told, "exit_code": code if code >= 0 else 128 - code})
        sys.stdout.flush()
    leave(code)


def _keyboard() -> int | None:
    """If somebody is at it. CI services often give a job a terminal, with nobody there."""
    if os.environ.get("CI") or not os.isatty(2):
        return None
    with suppress(OSError):
        keys = os.open("/dev/tty", os.O_RDONLY) if stat.S_ISREG(os.fstat(0).st_mode) else 0
        return keys if os.tcgetpgrp(keys) == os.getpgrp() else None
    return None


def _say(text: str, style: str | None = None) -> None:
    print(paint(f"toedac: {safe(one_line(text))}", style, sys.stderr), file=sys.stderr)


def _described(candidate: "Candidate") -> str:
    from toedac.projections.narrate.phrases import merit
    from toedac.projections.narrate.reasons import ORIGINS

    return f"{candidate.fix}: {merit(candidate) or ORIGINS[candidate.origin]}"


class _AtTerminal:
    def __init__(self, keyboard: int) -> None:
        self._keyboard = keyboard

    def ask(self, fix: "Candidate", may_permit: bool) -> Literal["once", "always"] | None:
        before = termios.tcgetattr(self._keyboard)
        tty.setcbreak(self._keyboard)  # This drops what was typed ahead, for something else.
        try:
            _say(f"known fix: {_described(fix)}", "yellow")
            keys = "y yes, " + "a always in this project, " * may_permit + "n no"
            print(f"toedac: run it and try again? {keys}: ", end="", file=sys.stderr, flush=True)
            key = os.read(self._keyboard, 16).decode(errors="replace").strip().lower()
            key = key if key == "y" or (key == "a" and may_permit) else "n"
            print(key, end="", file=sys.stderr)
        finally:
            with suppress(OSError, termios.error):
                termios.tcsetattr(self._keyboard, termios.TCSAFLUSH, before)
                print(file=sys.stderr)
        return "once" if key == "y" else "always" if key == "a" else None

    def confirm(self, given: "Permission") -> None:
        for line in confirmation(given):
            _say(line)


class _Teller:
    def __init__(self, attended: bool) -> None:
        self._attended, self._failed = attended, False

    def __call__(self, _: tuple[str, ...], record: "Record[Event]") -> None:
        from toedac.domain import events as ev
        from toedac.projections.narrate import narrate

        event = record.data
        if isinstance(event, ev.FailureRecorded):
            self._failed = True
            subject, summary = narrate(record)
            _say(summary if event.of_fix else f"{subject} {summary}", "red")
        elif isinstance(event, ev.HandlingStarted) and event.handling.chosen.fix:
            _say(f"running {_described(event.handling.chosen)}", "yellow")
        elif isinstance(event, ev.Stopping) and event.impasse and event.impasse.untried:
            if not (event.reason == "approval" and self._attended):  # Else it was offered.
                _say(f"known fix: {_described(event.impasse.untried[0])}", "yellow")
                _say(f"not run, since {event.detail}")
        elif isinstance(event, ev.Ended) and event.status == "completed" and self._failed:
            _say("passed after the fix", "green")
        elif isinstance(event, ev.FixLearnt) and self._attended:
            _say(narrate(record)[1], "green")
