"""How many public projects reach passing tests from a fresh source archive, through `toedac run`.

on      remedies, an empty base for each project, and nobody to ask
off     the same without remedies
taught  no remedies, one base for all, and a teacher who answers with the listed commands
listed  no toedac: the teacher's commands alone, to see that the tests can pass on this machine

Each starts with an empty, activated virtual environment, default budgets, and a grant for pip and
npm installs. Once its task completes, the tests run again without toedac. A model chose the
packages for their variety, and kept those whose tests pass quickly and offline. None has a lock
file of npm's, pnpm's or Yarn's; `make remedies` covers those.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from checkouts import Checkout, Project, archive, checkout, empty_environment, listed

sys.path.append(str(Path(__file__).parents[1]))
from homes import scratch_app, scratch_server

MODES = ("on", "off", "taught", "listed")
GRANT = ["*pip install *", "npm install*", "npm ci*"]
TOEDAC = str(Path(sys.executable).with_name("toedac"))


class Result(NamedTuple):
    project: Project
    passes: bool
    questions: int
    fixes: list[str]
    note: str


def toedac(here: Checkout, *words: str) -> Any:
    ran = here.run([TOEDAC, *words, "--json"])
    if not ran.stdout:
        raise SystemExit(f"toedac {' '.join(words)} failed in {here.folder.name}:\n{ran.stderr}")
    return json.loads(ran.stdout)


def fixes_of(here: Checkout, task: dict[str, Any]) -> list[str]:
    events = toedac(here, "timeline", task["id"], "--type", "fix.started")
    return [event["data"]["command"] for event in events]


def through_toedac(project: Project, here: Checkout, mode: str) -> Result:
    file = here.folder.with_name("task.yaml")
    target = {
        "goal": f"Make the tests of {project.name} pass",
        "criteria": [{"id": "tests", "run": project.test}],
    }
    spec = {"target": target, "grant": {"allow": GRANT}, "recovery": {"remedies": mode == "on"}}
    file.write_text(json.dumps(spec))
    task, questions = toedac(here, "run", str(file), "--workspace", str(here.folder)), 0
    for command in project.teacher if mode == "taught" else ():
        if task["status"] == "completed" or command in fixes_of(here, task):
            continue
        questions += 1
        if task["requests"]:
            toedac(here, "answer", task["requests"][0]["id"], "--fix", command)
            task = toedac(here, "resume", task["id"])
        else:
            task = toedac(here, "resume", task["id"], "--fix", command)
    passes, note = task["status"] == "completed", ""
    if not passes:
        note = f"{task['reason']}: {task['criteria'][0]['detail']}"
    elif here.run(project.test).returncode:
        passes, note = False, "the task completed, but the tests fail when they are run again"
    return Result(project, passes, questions, fixes_of(here, task), note)


def by_hand(project: Project, here: Checkout) -> Result:
    if here.run(project.test).returncode == 0:
        return Result(project, False, 0, [], "the tests pass with nothing installed")
    for command in (*project.teacher, project.test):
        if (ran := here.run(command)).returncode:
            return Result(project, False, 0, project.teacher, (ran.stdout + ran.stderr)[-1000:])
    return Result(project, True, 0, project.teacher, "")


def measure(mode: str, projects: list[Project], cache: Path, jobs: int) -> list[Result]:
    def one(project: Project, database: str) -> Result:
        started = time.monotonic()
        with checkout(project, cache) as here:
            here.environment["TOEDAC_DATABASE_URL"] = database
            done = (
                by_hand(project, here) if mode == "listed" else through_toedac(project, here, mode)
            )
        head = f"{mode:6} {'pass' if done.passes else 'FAIL'} {project.name}"
        asked = f", {done.questions} asked" if mode == "taught" else ""
        lines = [f"{head} ({time.monotonic() - started:.0f} s{asked})", *done.fixes, done.note]
        print("\n            ".join(line[:200] for line in lines if line), flush=True)
        return done

    with scratch_server() as server, ExitStack() as stack:
        databases = []
        for number in range(len(projects) if mode in ("on", "off") else 1):
            stack.enter_context(scratch_app(server, f"base_{number}"))
            databases.append(os.environ["TOEDAC_DATABASE_URL"])
        # What is taught for one project is there for the next, so those go in the list's order.
        with ThreadPoolExecutor(1 if mode == "taught" else jobs) as pool:
            return list(pool.map(one, projects, databases * len(projects)))


def summary(mode: str, results: list[Result]) -> str:
    parts = {
        "all": results,
        "Python": [result for result in results if result.project.ecosystem == "python"],
        "npm": [result for result in results if result.project.ecosystem == "npm"],
        "held out": [result for result in results if result.project.held_out],
    }
    shares = (
        f"{name} {sum(r.passes for r in some)} of {len(some)}" for name, some in parts.items()
    )
    text = f"{mode}: {', '.join(shares)} pass"
    if mode == "taught":
        unasked = sum(result.passes and not result.questions for result in results)
        text += f", after {sum(r.questions for r in results)} questions; {unasked} with none"
    return text


def main() -> None:
    about = {"description": __doc__, "formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = argparse.ArgumentParser(**about)
    parser.add_argument("names", nargs="*", help="projects, or python, npm, held-out or tuned")
    parser.add_argument("--mode", action="append", choices=MODES, help="default: the first three")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="projects at a time")
    default = Path(tempfile.gettempdir(), "toedac-archives")
    parser.add_argument("--cache", type=Path, default=default, help="where archives are kept")
    options = parser.parse_args()
    names = [(p, {p.name, p.ecosystem, "held-out" if p.held_out else "tuned"}) for p in listed()]
    if unknown := set(options.names).difference(*(own for _, own in names)):
        parser.error(f"no project is called {', '.join(sorted(unknown))}")
    projects = [p for p, own in names if not options.names or own.intersection(options.names)]
    cache, summaries = options.cache.resolve(), []
    empty_environment(cache)
    for project in projects:
        archive(project, cache)
    for mode in options.mode or MODES[:3]:
        started, results = time.monotonic(), measure(mode, projects, cache, options.jobs)
        summaries.append(f"{summary(mode, results)} ({time.monotonic() - started:.0f} s)")
    print("", *summaries, sep="\n")


if __name__ == "__main__":
    main()
