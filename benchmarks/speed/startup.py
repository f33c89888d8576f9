"""A whole short command, against importing the libraries that it cannot do without."""

import subprocess
import sys
from collections.abc import Iterator

from speed.figures import Figure, at_most, medians
from speed.tasks import calls, command, complete, parsed

from toedac.app import App

TASKS, RUNS = 20, 11
_IMPORTS = [sys.executable, "-c", "import psycopg, pydantic, typer"]


def measure(app: App) -> Iterator[Figure]:
    for _ in range(TASKS):
        complete(app, parsed(app, calls(3)))
    seconds = medians(
        {"list": lambda: command("list"), "imports": lambda: subprocess.run(_IMPORTS, check=True)},
        RUNS,
    )
    detail = f"{1000 * seconds['list']:.0f} and {1000 * seconds['imports']:.0f} ms"
    name = "`toedac list`, against importing psycopg, pydantic and typer"
    yield at_most(name, seconds["list"] / seconds["imports"], 2, detail)
