"""Three real tasks in a home of their own. None has a fix written in it.

Usage: demo.py [FOLDER], where FOLDER holds the home and both workspaces; .demo by default.
TOEDAC can name the program; by default it is the one beside this Python.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.executable).parent
PROGRAM = os.environ.get("TOEDAC", str(PROGRAMS / "toedac"))
WAITING = 3


def toedac(*arguments: str, expected: int = 0) -> None:
    print(f"$ toedac {shlex.join(arguments)}", flush=True)
    code = subprocess.run([PROGRAM, *arguments], check=False).returncode
    if code != expected:
        sys.exit(f"The demo stops here: that command exited with {code}.")


def ask(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([PROGRAM, *arguments, "--json"]))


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
    os.chdir(folder)


def play() -> None:
    heading("1. Healed on the first day: a folder is missing, and a shipped remedy knows that.")
    toedac("run", "sales/task.yaml")

    heading("2. Taught once: only this project's people know where a shop's figures come from.")
    toedac("run", "shops/task.yaml", expected=WAITING)
    [request] = ask("inbox")
    toedac("answer", request["id"][:8], "--fix", "python3 export.py harbour")
    toedac("resume", request["task"][:8])

    heading("3. Cured under another name: another shop's figures are missing. Nobody is asked.")
    toedac("run", "shops/task.yaml", "--set", "SHOP=market", "--set", "TOTAL=12,365")

    heading("4. What has been learnt.")
    toedac("experience", "list")
    heading("5. The second task as it was at its failure.")
    short = request["task"][:8]
    failure = next(e for e in ask("timeline", short) if e["type"] == "failure.recorded")
    toedac("show", short, "--at", str(failure["version"]))

    completed = sum(task["status"] == "completed" for task in ask("list"))
    asked = sum(row["interruptions"] for row in ask("strategies"))
    print(f"\nTasks completed: {completed}. Questions asked: {asked}.")
    home, program = shlex.quote(os.environ["TOEDAC_HOME"]), shlex.quote(PROGRAM)
    print(f"To look around: TOEDAC_HOME={home} {program} list")


def main() -> None:
    prepare(Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE.parent.parent / ".demo")
    try:
        play()
    finally:
        ask("db", "stop")


if __name__ == "__main__":
    main()
