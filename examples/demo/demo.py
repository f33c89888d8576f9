"""Two real tasks in a home of their own. The second learns from the failures of the first.

Usage: demo.py [FOLDER], where FOLDER holds the home and both workspaces; .demo by default.
"""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.executable).parent


def toedac(*arguments: str) -> None:
    print(f"$ toedac {shlex.join(arguments)}", flush=True)
    if code := subprocess.run(["toedac", *arguments], check=False).returncode:
        sys.exit(f"The demo stops here: that command exited with {code}.")


def ask(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["toedac", *arguments, "--json"]))


def heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def prepare(folder: Path) -> None:
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    os.environ["TOEDAC_HOME"] = str(folder / "home")
    os.environ.pop("TOEDAC_DATABASE_URL", None)
    if (folder / "home" / "postgres").exists():  # An earlier run of this demo.
        ask("db", "stop")
        for name in ("home", "sales", "shops"):
            shutil.rmtree(folder / name, ignore_errors=True)
    for name in ("sales", "shops"):
        shutil.copytree(HERE / name, folder / name, dirs_exist_ok=True)
        shutil.copy(HERE / "serve.py", folder / name)
    os.chdir(folder)


def play(taken_port: int) -> None:
    heading("1. A first task. Its output folder is missing, and another program has its port.")
    toedac("run", "sales/task.yaml", "--set", f"PORT={taken_port}")
    heading("2. Another task, in other words and another folder, meets the same trouble.")
    toedac("run", "shops/task.yaml", "--set", f"PORT={taken_port}")

    second, first = (ask("show", task["id"]) for task in ask("list"))
    short = first["id"][:8]
    heading("3. Everything that happened to the first task.")
    toedac("timeline", short)
    heading("4. The first task as it was at its first failure.")
    failure = next(e for e in ask("timeline", short) if e["type"] == "failure.recorded")
    toedac("show", short, "--at", str(failure["version"]))
    heading("5. Which recoveries work.")
    toedac("strategies", "--by", "fix")
    attempts = [task["spent"]["attempts"] for task in (first, second)]
    print(f"\nThe first task took {attempts[0]} attempts, and the second {attempts[1]}.")
    home, program = shlex.quote(os.environ["TOEDAC_HOME"]), shlex.quote(str(PROGRAMS / "toedac"))
    print(f"To look around: TOEDAC_HOME={home} {program} list")


def tidy() -> None:
    """A service outlives its task, so the demo ends its two servers itself."""
    for task in ask("list"):
        if pid := ask("show", task["id"])["variables"].get("SERVER_PID"):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGTERM)
    ask("db", "stop")


def main() -> None:
    prepare(Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE.parent.parent / ".demo")
    try:
        with socket.create_server(("127.0.0.1", 0)) as squatter:
            play(squatter.getsockname()[1])
    finally:
        tidy()


if __name__ == "__main__":
    main()
