"""Time a long task: running it, resuming it and showing its middle.

Usage: long_task.py [ACTIONS], where each action is a function that does nothing; 20,000 by default.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

TOEDAC = Path(sys.executable).with_name("toedac")


def timed(label: str, *arguments: str) -> Any:
    began = time.monotonic()
    printed = subprocess.run([TOEDAC, *arguments, "--json"], capture_output=True).stdout
    print(f"{label}: {time.monotonic() - began:.1f} s")
    return json.loads(printed)


def main(actions: int) -> None:
    plan = [{"id": f"n{number}", "call": "os:getpid"} for number in range(actions)]
    target = {"goal": "Do nothing at length", "criteria": [{"id": "go", "file": "go"}]}
    with TemporaryDirectory() as scratch:
        os.environ.update(TOEDAC_HOME=f"{scratch}/home", TOEDAC_DATABASE_URL="")
        task = Path(scratch, "task.json")
        task.write_text(json.dumps({"target": target, "plan": plan}))
        try:
            report = timed(f"run {actions:,} actions", "run", str(task))
            events = report["version"]
            timed(f"show --at {events // 2:,}", "show", report["id"], "--at", str(events // 2))
            Path(scratch, "go").touch()
            resumed = timed(f"resume after {events:,} events", "resume", report["id"])
            print(f"status: {resumed['status']}")
        finally:
            subprocess.run([TOEDAC, "db", "stop"], capture_output=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
