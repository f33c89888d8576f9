"""Whole short commands, against importing the libraries that they cannot do without."""

import subprocess
import sys
from collections.abc import Iterator

from speed.figures import Figure, at_most, medians
from speed.tasks import calls, command, complete, parsed

from toedac.app import App

TASKS, RUNS = 20, 11
_IMPORTS = [sys.executable, "-c", "import psycopg, pydantic, typer"]
_COMPARED = (
    ("`toedac list`, against importing psycopg, pydantic and typer", "list", "imports", 2),
    ("`toedac exec -- true`, against `toedac list`", "exec", "list", 1.3),
)


def measure(app: App) -> Iterator[Figure]:
    for _ in range(TASKS):
        complete(app, parsed(app, calls(3)))
    runs = {
        "list": lambda: command("list"),
        "exec": lambda: command("exec", "--", "true"),
        "imports": lambda: subprocess.run(_IMPORTS, check=True),
    }
    seconds = medians(runs, RUNS)
    for name, ours, theirs, most in _COMPARED:
        detail = f"{1000 * seconds[ours]:.0f} and {1000 * seconds[theirs]:.0f} ms"
        yield at_most(name, seconds[ours] / seconds[theirs], most, detail)
