"""The `toedac` command, and how it ends when something goes wrong."""

import atexit
import gc
import sys
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from toedac.cli import (
    agents,
    archive,
    compare,
    control,
    curation,
    evidence,
    execute,
    experience,
    history,
    inbox,
    permissions,
    prune,
    review,
    serve,
    services,
    status,
    strategies,
    tasks,
    threads,
    timeline,
    trials,
    upkeep,
    workers,
)
from toedac.cli.output import complain
from toedac.cli.streams import guard_streams, output_is_lost
from toedac.domain.errors import ToedacError, Unavailable

JOBS = {
    "Run a task": (
        "exec",
        "init",
        "validate",
        "run",
        "continue",
        "resume",
        "pause",
        "cancel",
        "amend",
        "services",
    ),
    "See what needs you": ("status", "dismiss", "inbox", "answer", "permissions"),
    "Review its work": ("diff", "revert"),
    "Look back": ("list", "threads", "show", "timeline", "compare", "evidence", "verify", "fork"),
    "Learn from failures": ("recall", "strategies", "trial", "trials", "experience"),
    "Work with coding agents": ("open", "mcp", "hook"),
    "Share the work": ("submit", "worker", "serve", "token", "export", "import"),
    "Look after toedac": ("doctor", "prune", "db", "rebuild", "schema"),
}
# Their exit code says what became of the task, even if their output could not be written.
_ACT_ON_TASKS = {
    *("run", "continue", "resume", "pause", "cancel", "amend"),
    *("answer", "open", "submit", "worker"),
}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [
                        (name.ljust(10), self.commands[name].get_short_help_str(200))
                        for name in names
                    ]
                )


_typer = partial(
    typer.Typer,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app = _typer(
    cls=_ByJob,
    name="toedac",
    help="Run long tasks to proven completion, replay them, and learn from their failures.",
)
_only_exec = _typer()
_only_exec.add_typer(execute.commands)
_GROUPS = (execute, tasks, threads, control, workers, inbox, history, timeline, evidence, archive)
for group in (
    *_GROUPS,
    status,
    permissions,
    review,
    compare,
    experience,
    curation,
    strategies,
    trials,
    serve,
    services,
    agents,
    upkeep,
    prune,
):
    app.add_typer(group.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"toedac {version('toedac')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _spare_the_collector() -> None:
    """Imports and events make many objects and little garbage, and at exit none matters."""
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    guard_streams()
    try:
        try:
            # A command that `exec` runs is not kept waiting while all others are set up.
            (_only_exec if sys.argv[1:2] == ["exec"] else app)(prog_name="toedac")
        finally:
            sys.stdout.flush()
    except SystemExit as ending:
        if not ending.code and output_is_lost() and _ACT_ON_TASKS.isdisjoint(sys.argv[1:2]):
            sys.exit(5)
        raise
    except ToedacError as error:
        sys.exit(complain(str(error), 5 if isinstance(error, Unavailable) else 2))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(complain(f"{where}{error.strerror or error}", 5))
