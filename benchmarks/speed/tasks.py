"""The tasks that are measured, and the ways to run them."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

from toedac.app import App
from toedac.projections.report import Report
from toedac.service import Service
from toedac.taskfile.load import Loaded, load_task

TOEDAC = Path(sys.executable).with_name("toedac")


def calls(count: int, function: str = "nothing") -> list[dict[str, Any]]:
    return [{"id": f"n{number}", "call": f"work:{function}"} for number in range(count)]


def task_file(app: App, plan: list[dict[str, Any]], **keys: Any) -> Path:
    """In a new workspace, beside the functions that it calls."""
    folder = app.home / "workspaces" / uuid4().hex
    folder.mkdir(parents=True)
    (folder / "work.py").write_text(Path(__file__).with_name("work.py").read_text())
    target = {"goal": "Do nothing at length", "criteria": [{"id": "there", "file": "work.py"}]}
    (folder / "task.json").write_text(json.dumps({"target": target, "plan": plan} | keys))
    return folder / "task.json"


def parsed(app: App, plan: list[dict[str, Any]], **keys: Any) -> Loaded:
    return load_task(task_file(app, plan, **keys), app.settings)


def complete(app: App, task: Loaded) -> Report:
    report = Service(app).tasks.run(task)
    assert report.status == "completed", (report.status, report.reason)
    return report


def command(*words: object) -> None:
    """The whole process, with what it prints read from a pipe."""
    subprocess.run([TOEDAC, *map(str, words)], check=True, stdout=subprocess.PIPE)
