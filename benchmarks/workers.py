"""How the throughput of tasks that sleep grows from one worker to four.

Usage: python benchmarks/workers.py [TASKS] [SECONDS]
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from homes import scratch_app, scratch_server

from toedac import Client
from toedac.app import App

WORKER = [sys.executable, "-P", "-m", "toedac.cli", "worker", "--until-idle"]


def measure(app: App, workers: int, tasks: int, seconds: float) -> tuple[float, float]:
    """Seconds from the first session's start to the last one's end, and for the whole commands."""
    task = {
        "target": {"goal": "Sleep", "criteria": [{"id": "ok", "run": "true"}]},
        "plan": [{"id": "sleep", "run": f"sleep {seconds}"}],
    }
    with TemporaryDirectory() as folder, Client() as client:
        ids = [client.submit(task, workspace=folder).id for _ in range(tasks)]
        began = time.monotonic()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes = [subprocess.Popen(WORKER, **quiet) for _ in range(workers)]
        codes = {process.wait() for process in processes}
        whole = time.monotonic() - began
        if codes != {0} or {client.show(each).status for each in ids} != {"completed"}:
            sys.exit("a worker or a task failed")
    moments = [record.at for each in ids for record in app.log.records(each) if record.session]
    return (max(moments) - min(moments)).total_seconds(), whole


def main(tasks: int = 60, seconds: float = 1.0) -> None:
    os.environ["TOEDAC_EMBEDDING_MODEL"] = "none"
    times = {}
    with scratch_server() as server:
        for workers in (1, 4):
            with scratch_app(server, f"workers_{workers}") as app:
                working, whole = times[workers] = measure(app, workers, tasks, seconds)
            extra = working * workers / tasks - seconds
            print(
                f"{workers} worker{'s' * (workers > 1)}: {tasks / working:.2f} tasks a second, "
                f"{extra * 1000:.0f} ms a task beyond its sleep; {whole:.1f} s with start and exit"
            )
    working, whole = (one / four for one, four in zip(times[1], times[4], strict=True))
    print(
        f"4 workers give {working:.2f} times the throughput of 1; {whole:.2f} with start and exit"
    )


if __name__ == "__main__":
    main(*(kind(given) for kind, given in zip((int, float), sys.argv[1:], strict=False)))
