"""exec, which speaks on standard error alone, and only about failures."""

import os
import shlex
import sys
import termios
import tty
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toedac.cli.options import Label, Many
from toedac.cli.output import notice, paint, print_json, safe
from toedac.domain.text import one_line

if TYPE_CHECKING:
    from toedac.domain.events import Event
    from toedac.domain.failures import Candidate
    from toedac.domain.record import Record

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

    for standard in range(3):  # If one is closed, the next file to be opened would become it.
        with suppress(OSError):
            os.fstat(standard)
            continue
        os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    ask = _ask if _is_attended() else None
    teller = _Teller(bool(ask))
    execution = Execution(words, allow or (), check or (), notice, teller, ask, json, label)
    code = execution.run()
    if json:
        told = execution.report.model_dump(mode="json") if execution.report else {}
        print_json({**told, "exit_code": code if code >= 0 else 128 - code})
        sys.stdout.flush()
    leave(code)


def _is_attended() -> bool:
    """CI services often give a job a terminal, with nobody at it."""
    with suppress(OSError):
        return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp() and not os.environ.get("CI")
    return False


def _say(text: str, style: str | None = None) -> None:
    with suppress(OSError):
        print(paint(f"toedac: {safe(one_line(text))}", style, sys.stderr), file=sys.stderr)


def _described(candidate: "Candidate") -> str:
    from toedac.projections.narrate.phrases import merit
    from toedac.projections.narrate.reasons import ORIGINS

    return f"{candidate.fix}: {merit(candidate) or ORIGINS[candidate.origin]}"


def _ask(candidate: "Candidate") -> Literal["once", "always"] | None:
    before = termios.tcgetattr(0)
    tty.setcbreak(0)  # This drops what was typed ahead, which was meant for something else.
    try:
        _say(f"known fix: {_described(candidate)}", "yellow")
        question = "toedac: run it and try again? y yes, a always in this project, n no: "
        print(question, end="", file=sys.stderr, flush=True)
        key = os.read(0, 16).decode(errors="replace").strip().lower()
        print(key if key in ("y", "a") else "n", end="", file=sys.stderr)
    finally:
        with suppress(OSError, termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, before)
            print(file=sys.stderr)
    return "once" if key == "y" else "always" if key == "a" else None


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
            self._name_fix(event.impasse.untried[0], event.reason, event.detail)
        elif isinstance(event, ev.Ended) and event.status == "completed" and self._failed:
            _say("passed after the fix", "green")
        elif isinstance(event, ev.FixLearnt) and self._attended:
            _say(narrate(record)[1], "green")

    def _name_fix(self, known: "Candidate", reason: str, why: str) -> None:
        from toedac.domain.shell import simple_commands

        if reason == "approval" and self._attended:  # It was offered.
            return
        _say(f"known fix: {_described(known)}", "yellow")
        parts = simple_commands(known.fix.command) if known.fix and reason == "approval" else None
        options = " ".join(f"--allow {shlex.quote(part)}" for part in parts or ())
        _say(f"not run, since {why}" + f"; to do so, add {options}" * bool(options))
