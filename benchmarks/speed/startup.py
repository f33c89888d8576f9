"""Whole short commands, against importing the libraries that they cannot do without."""

import subprocess
import sys
from collections.abc import Iterator

from speed.figures import Figure, at_most, medians
from speed.tasks import calls, command, complete, parsed, task_file

from toedac.app import App

TASKS, RUNS = 20, 21
_IMPORTS = [sys.executable, "-c", "import psycopg, pydantic, typer"]
_TRIVIAL = """
target: {goal: Do nothing, criteria: [{id: ok, run: "true"}]}
plan: [{id: nothing, run: "true"}]
"""
_COMPARED = (
    ("`toedac list`, against importing psycopg, pydantic and typer", "list", "imports", 2),
    ("`toedac exec -- true`, against `toedac list`", "exec", "list", 1.3),
    ("`toedac run` of one trivial command, against `toedac list`", "run", "list", 1.5),
)


def measure(app: App) -> Iterator[Figure]:
    for _ in range(TASKS):
        complete(app, parsed(app, calls(3)))
    trivial = task_file(app, []).with_name("task.yaml")
    trivial.write_text(_TRIVIAL)
    runs = {
        "run": lambda: command("run", trivial),
        "exec": lambda: command("exec", "--", "true"),
        "catching up": lambda: command("list"),  # Or `list` would pay for projecting those two.
        "list": lambda: command("list"),
        "imports": lambda: subprocess.run(_IMPORTS, check=True),
    }
    seconds = medians(runs, RUNS)
    for name, ours, theirs, most in _COMPARED:
        detail = f"{1000 * seconds[ours]:.0f} and {1000 * seconds[theirs]:.0f} ms"
        yield at_most(name, seconds[ours] / seconds[theirs], most, detail)
