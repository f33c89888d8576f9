"""Does experience make tasks fail less? One constructed stream of tasks, under three policies.

Each task meets a failure from faults.py. Two pairs look alike, one's fix stops working half-way,
and ten appear once each among the last 100 tasks. A task lists three wrong fixes and, seven times
in ten, the right one, shuffled. Every command is granted, and a person who is asked gives the right
fix. A wasted attempt is a try at recovering after which the action still fails.

Usage: run.py [--seed N] [--plot FILE] [--policy NAME]
"""

import argparse
import json
import os
import random
import subprocess
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, NamedTuple

from faults import CACHE_AFTER, CACHE_BEFORE, NEVER_SEEN, RECURRING, Fault

from toedac.app import App
from toedac.domain.events import HandlingStarted
from toedac.domain.failures import Failure
from toedac.experience.fixes.record import closeness
from toedac.experience.fixes.sources import Situation
from toedac.service import Service

TASKS, LAST, WRONG_FIXES, WRITTEN_SHARE = 300, 100, 3, 0.7
POLICIES = ("experience off", "copy the nearest success", "toedac")
VERBS = ("Build", "Publish", "Refresh", "Export", "Check")
THINGS = ("the sales report", "the customer list", "the nightly backup", "the price feed")
FIXES = [fault.fix for fault in (*RECURRING, CACHE_BEFORE, CACHE_AFTER) if fault.fix]


class Job(NamedTuple):
    fault: Fault
    goal: str
    fixes: list[str]


class Result(NamedTuple):
    wasted: int
    """Tries at recovering after which the action still failed."""
    asked: int
    wrong: list[str]
    """Fixes from experience, templates or remedies that ran unattended and did not cure it."""


class Flaky(BaseHTTPRequestHandler):
    seen: ClassVar[set[str]] = set()

    def do_GET(self) -> None:
        self.send_response(200 if self.path in self.seen else 503)
        self.seen.add(self.path)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def stream(seed: int) -> list[Job]:
    draw, jobs = random.Random(seed), []
    places = draw.sample(range(TASKS - LAST, TASKS), len(NEVER_SEEN))
    novel = dict(zip(places, NEVER_SEEN, strict=True))
    for number in range(TASKS):
        cache = CACHE_BEFORE if number < TASKS // 2 else CACHE_AFTER
        fault = novel.get(number) or draw.choice([*RECURRING, cache])
        fixes = draw.sample([fix for fix in FIXES if fix != fault.fix], WRONG_FIXES)
        fixes += [fault.fix] if fault.fix and draw.random() < WRITTEN_SHARE else []
        draw.shuffle(fixes)
        jobs.append(Job(fault, f"{draw.choice(VERBS)} {draw.choice(THINGS)}", fixes))
    return jobs


def restrict(app: App, policy: str) -> None:
    """The two baselines are the engine itself, shown less of what it remembers."""
    remember = app.experience.remember

    def nearest(*arguments: Any) -> Any:
        found, lookup = remember(*arguments)
        successes = [memory for memory in found.similar if memory.outcome == "recovered"]
        best = max(successes, key=closeness, default=None)
        copied = [replace(best, similarity=1.0, look_alike=False)] if best else []
        return Situation(found.failure, copied), lookup

    def nothing(failure: Failure, *_: object) -> Any:
        return Situation(failure), "empty"

    baselines = {POLICIES[0]: nothing, POLICIES[1]: nearest}
    vars(app.experience)["remember"] = baselines.get(policy, remember)


def run_job(app: App, job: Job, folder: Path) -> Result:
    workspace = folder / "work"
    workspace.mkdir(parents=True)
    subprocess.run(job.fault.setup, shell=True, cwd=workspace, capture_output=True, check=True)
    fixes = [{"run": fix} for fix in job.fixes]
    task = {
        "target": {"goal": job.goal, "criteria": [{"id": "done", "file": "done"}]},
        "plan": [{"id": "work", "run": f"{job.fault.run} && touch done", "fixes": fixes}],
        "grant": {"allow": ["*"]},
        "budget": {"attempts": 8},
    }
    (folder / "task.json").write_text(json.dumps(task))
    tasks, asked = Service(app).tasks, 0
    report = tasks.run(tasks.load(folder / "task.json", workspace=workspace))
    if report.requests:  # The owner knows the cure.
        tasks.answer(report.requests[0].id, "fix", job.fault.fix or "true")
        report, asked = tasks.resume_here(report.id), 1
    state = app.log.load(report.id).state
    if state.status != "completed" or not state.handlings:
        raise RuntimeError(f"{job.fault.name}: {state.status} after {state.handlings} handlings")
    events = [record.data for record in app.log.records(report.id)]
    *wasted, _ = (event.handling.chosen for event in events if isinstance(event, HandlingStarted))
    return Result(len(wasted), asked, [str(c.fix) for c in wasted if c.fix and c.origin != "file"])


def run_policy(jobs: list[Job], policy: str) -> list[Result]:
    with TemporaryDirectory() as scratch, HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(TOEDAC_HOME=f"{scratch}/home", TOEDAC_DATABASE_URL="", no_proxy="*")
        os.environ.update(
            TAKEN=str(server.server_port), FLAKY=f"http://127.0.0.1:{server.server_port}"
        )
        app = App(print)
        try:
            restrict(app, policy)
            return [run_job(app, job, Path(scratch, str(n))) for n, job in enumerate(jobs)]
        finally:
            app.close()
            app.embedder.release()
            app.server.stop()


def plot(results: dict[str, list[Result]], file: Path, window: int = 30) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    titles = ("Wasted attempts per task", "Share of tasks that ask a person")
    for column, (axes, title) in enumerate(zip(figure.subplots(1, 2), titles, strict=True)):
        for policy, rows in results.items():
            ends = range(window, TASKS + 1)
            means = [sum(row[column] for row in rows[end - window : end]) / window for end in ends]
            axes.plot(ends, means, label=policy)
        axes.axvline(TASKS // 2, color="grey", linestyle=":", label="one fix stops working")
        axes.set(title=title, xlabel=f"Task (mean of the last {window})", ylim=(0, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--policy", action="append", choices=POLICIES, help="By default, all.")
    arguments = parser.parse_args()
    jobs, policies = stream(arguments.seed), arguments.policy or POLICIES
    with ProcessPoolExecutor(len(policies)) as pool:
        results = dict(zip(policies, pool.map(partial(run_policy, jobs), policies), strict=True))
    print(f"The last {LAST} of {TASKS} tasks: wasted attempts (on never-seen failures), asked")
    for policy, rows in results.items():
        last = list(zip(jobs, rows, strict=True))[-LAST:]
        novel = sum(row.wasted for job, row in last if job.fault in NEVER_SEEN)
        wasted, asked = (sum(row[column] for _, row in last) for column in range(2))
        print(f"{policy:26}{wasted:4} ({novel}) {asked:4}")
        if policy != POLICIES[0]:
            print(
                "   ",
                ", ".join(f"{job.fault.name} {row.wasted}" for job, row in last if row.wasted),
            )
            ran = zip(range(TASKS), jobs, rows, strict=True)
            wrong = [f"{n} {job.fault.name}: {fix}" for n, job, row in ran for fix in row.wrong]
            print(
                f"    In all {TASKS}, wrong and not written in the task: {len(wrong)}",
                *wrong,
                sep="\n      ",
            )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
