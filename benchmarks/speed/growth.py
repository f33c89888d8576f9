"""Whether a step costs more in a longer task.

Time is read from the log, first step to last, so that start-up does not flatter the long task.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from speed.figures import Figure, at_most
from speed.tasks import TOEDAC, calls, task_file

from toedac.app import App

FEW, MANY, RUNS = 1000, 10_000, 3
# A process inherits the peak memory of its parent, so a small one stands in between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def measure(app: App) -> Iterator[Figure]:
    files = {count: task_file(app, calls(count)) for count in (FEW, MANY)}
    turns = [[_run(app, file, count) for count, file in files.items()] for _ in range(RUNS)]
    (few_ms, few_mb), (many_ms, many_mb) = (
        map(median, zip(*runs, strict=True)) for runs in zip(*turns, strict=True)
    )
    name = f"{MANY:,} steps against {FEW:,}"
    yield at_most(
        f"Time per step, {name}", many_ms / few_ms, 1.2, f"{many_ms:.2f} and {few_ms:.2f} ms"
    )
    yield at_most(f"Peak memory, {name}", many_mb / few_mb, 3, f"{many_mb:.0f} and {few_mb:.0f} MB")


def _run(app: App, file: Path, count: int) -> tuple[float, float]:
    """Milliseconds a step, by the log so that start-up flatters neither, and megabytes."""
    peak = subprocess.check_output([sys.executable, "-S", "-c", _PEAK, TOEDAC, "run", file])
    [task] = app.views.tasks(limit=1)
    steps = [r.at for r in app.log.records(task["id"]) if r.type in ("act.started", "check.action")]
    return 1000 * (steps[-1] - steps[0]).total_seconds() / count, float(peak)
