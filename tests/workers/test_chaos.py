"""CHAOS=long is `make chaos`, and CHAOS=middle a fifth of it. CHAOS_SEED draws other faults."""

import gc
import os
import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise

import psycopg
import pytest

from chaos import Fleet
from laptop import GATES, Laptop
from lossy import LossyProxy
from toedac.app import App
from toedac.domain.errors import Unavailable
from toedac.service import Service
from toedac.storage.audit import audit
from toedac.storage.database import Database
from toedac.storage.embedded import EmbeddedServer
from toedac.storage.log import Log

pytestmark = pytest.mark.slow
FORM, SEED = os.environ.get("CHAOS", "short"), os.environ.get("CHAOS_SEED", "1")
LONG = FORM == "long"


def times(long, short):
    return {"long": long, "middle": long // 5, "short": short}[FORM]


TASKS = times(200, 7)
FAULTS = {
    Fleet.kill_worker: times(50, 1),
    Fleet.kill_runner: times(100, 3),
    Fleet.freeze: times(20, 1),
    Fleet.restart_database: times(10, 1),
    Fleet.lose_acknowledgements: times(65, 2),  # Five each time.
}
LAPTOP_TASKS = times(100, 2)
AT_GATES = {
    Laptop.kill_server: times(110, 1),
    Laptop.orphan_backend: times(30, 1),
    Laptop.suspend: times(110, 1),
    Laptop.end_backup: times(75, 2),
    Laptop.copy_home: times(10, 0),
    Laptop.move_home: times(50, 1),
}
ENDINGS = {Laptop.kill_in_undo: times(30, 1), Laptop.take_workspace_away: times(30, 1)}
CLOSED_PIPES, HOSTILE_VARIABLES = times(50, 2), times(60, 1)
ORDER = ["first", "left", "right", "pay", "gate", "last"]
HOOKS = """
    import os, time
    def work():
        with open("ledger", "a") as ledger:
            print("call", os.environ["TOEDAC_ATTEMPT"], file=ledger)
        time.sleep(0.1)
"""
PROJECTIONS = ("tasks", "timeline", "requests", "queued", "v_handlings")


def task_file(draw):
    def action(name, then="true", **keys):
        effect = f"echo {name} $TOEDAC_ATTEMPT >> ledger; sleep {draw.uniform(0.05, 0.3):.2f}"
        return {"id": name, "run": f"{effect}; {then}", **keys}

    def task(goal, *plan):
        return {
            "target": {"goal": goal, "criteria": [{"id": "ok", "file": "ledger"}]},
            "plan": plan,
        }

    mended = action("right", "cat mended", fixes=[{"run": "touch mended"}])
    grandchild = {"id": "inner", "task": task("Pay", action("pay", once=True))}
    return task(
        "Outlast the faults",
        action("first"),
        {"id": "one", "task": task("Work", action("left"), {"id": "call", "call": "hooks:work"})},
        {"id": "two", "task": task("Mend", mended, grandchild)},
        action("gate", approval=draw.random() < 0.4),
        action("last"),
    )


class Owner:
    """Submits and approves through the same lossy connection, and notes what was acknowledged."""

    def __init__(self, fleet, draw):
        self.tasks, self.answers, self.tries = {}, set(), 0
        self._project, self._draw = fleet.project, draw
        env = fleet.project.env
        self.app = App(
            home=env["TOEDAC_HOME"], database_url=fleet.proxy.url, embedding_model="none"
        )
        self._service = Service(self.app).tasks

    def submit(self):
        self.tries += 1
        place = self._project.beside(f"work{self.tries}")
        place.write("hooks.py", HOOKS)
        with suppress(Unavailable):
            loaded = self._service.load(task_file(self._draw), workspace=place.folder)
            self.tasks[self._service.submit(loaded, "default").id] = place

    def approve_gates(self):
        with suppress(Unavailable):
            for request in self.app.views.inbox():
                if request["step"] == "action:gate":
                    self._service.answer(request["id"], "approve")
                    self.answers.add(request["id"])

    def is_settled(self):
        self.approve_gates()
        with suppress(Unavailable):
            roots = [task for task in self.app.views.tasks() if task["parent"] is None]
            gates = [r for r in self.app.views.inbox() if r["step"] == "action:gate"]
            return not gates and {t["status"] for t in roots} <= {"completed", "needs_input"}
        return False


@pytest.fixture(scope="module")
def delivered():
    """The faults that have really struck."""
    faults, began = Counter(), time.monotonic()
    yield faults
    title = f"Faults delivered with seed {SEED}, in {time.monotonic() - began:.0f} s"
    print_figures(title, dict(faults.most_common()) | {"in all": faults.total()})
    assert not LONG or faults.total() >= 1000


def print_figures(title, figures):
    print(f"\n{title}")
    for name, value in figures.items():
        print(f"{value:>7,}  {name}")


def shuffled(numbers, draw, size=0):
    """Each as often as it says, among enough of None to make that size."""
    deck = list(Counter(numbers).elements())
    deck += [None] * (size - len(deck))
    draw.shuffle(deck)
    return deck


@pytest.mark.skipif(not shutil.which("cc"), reason="a suspend is staged with a C compiler")
def test_a_laptops_life_loses_nothing_and_repeats_nothing(tmp_path, delivered):
    draw, gates = random.Random(SEED), len(GATES)
    at_gates = shuffled(AT_GATES, draw, LAPTOP_TASKS * gates)
    during = [at_gates[start : start + gates] for start in range(0, len(at_gates), gates)]
    others = [
        shuffled(numbers, draw, LAPTOP_TASKS)
        for numbers in (ENDINGS, {True: CLOSED_PIPES}, {True: HOSTILE_VARIABLES})
    ]
    tasks, laptops = list(zip(during, *others, strict=True)), 1 if FORM == "short" else 2

    def live(number):
        with closing(Laptop(tmp_path / str(number), random.Random(f"{SEED} {number}"))) as laptop:
            for faults, ending, pipe, variables in tasks[number::laptops]:
                # Moves come last: a runner cannot start the server of a home that has left it.
                faults.sort(key=lambda fault: fault is Laptop.move_home)
                laptop.live_through(faults, ending, bool(pipe), bool(variables))
        return laptop.faults

    with ThreadPoolExecutor(laptops) as threads:
        struck = sum(threads.map(live, range(laptops)), Counter())
    assert struck["suspend"] == AT_GATES[Laptop.suspend]
    delivered.update(struck)


def test_faults_lose_nothing_and_repeat_nothing(tmp_path, delivered):
    faults = shuffled(FAULTS, random.Random(SEED))
    with closing(Fleet(tmp_path, 2 if FORM == "short" else 4, random.Random(SEED))) as fleet:
        owner = Owner(fleet, random.Random(SEED))
        fleet.on_idle = owner.submit
        for number, fault in enumerate(faults):
            while len(owner.tasks) < min(TASKS, 4 + TASKS * number // (len(faults) - 1)):
                owner.submit()
            owner.approve_gates()
            fault(fleet)
        fleet.thaw()
        deadline = time.monotonic() + (120 if FORM == "short" else 900)
        while not (owner.is_settled() and owner.is_settled()):
            assert time.monotonic() < deadline, f"a task is stuck; see {fleet.output}"
            time.sleep(0.5)
        for worker in fleet.workers:
            worker.terminate()
        assert [worker.wait(60) for worker in fleet.workers] == [0] * len(fleet.workers)
        owner.app.close()
        with closing(App(database_url=fleet.url, embedding_model="none", home=tmp_path)) as app:
            figures = check_tasks(app, owner) | check_hits(app, fleet)
            check_projections(app, fleet.url)
        assert "Traceback" not in fleet.output.read_text()
    print_figures("Workers", figures)
    delivered.update(fleet.faults)
    delivered.update({f"lost acknowledgement: {k}": n for k, n in fleet.proxy.lost.items()})


def check_tasks(app, owner):
    log, figures = app.log, Counter({"tasks submitted": len(owner.tasks)})
    answered = set()
    for task, place in owner.tasks.items():
        report = Service(app).history.show(task)
        family = [task, *(each.id for each in report.descendants)]
        records = [record for member in family for record in log.records(member)]
        for member in family:
            found = audit(log, member)
            assert (found.chain_problems, found.blob_problems) == ([], [])
        answered |= {r.data.request for r in records if r.type == "request.answered"}
        assert len(family) <= 4, "a child was made twice"
        assert report.status == "completed" or report.requests, report
        for request in report.requests:
            assert request.step == "action:pay" or request.reason == "no_worker", request
            figures[f"waiting on a request ({request.reason})"] += 1
        lost = Counter(r.data.step.partition(":")[2] for r in records if r.type == "act.lost")
        figures["runs of an action repeated after being cut short"] += check_ledger(
            [line.split() for line in place.lines("ledger")], lost, report.status == "completed"
        )
        figures["completed"] += report.status == "completed"
        figures["tasks with children"] += len(family)
        figures["events"] += len(records)
        figures["actions and fixes cut short"] += lost.total()
    assert owner.answers <= answered
    return dict(figures) | {"approvals given": len(owner.answers)}


def check_ledger(lines, lost, completed):
    """The ledger is what the actions themselves wrote. Returns the number of repeats."""
    runs = Counter(name for name, _ in lines)
    assert runs["pay"] <= 1, "a `once` action ran twice"
    assert len({tuple(line) for line in lines}) == len(lines), "one attempt ran twice"
    # A frozen runner may finish its call late; a command is ended by whoever takes over.
    commands = [ORDER.index(name) for name, _ in lines if name != "call"]
    assert commands == sorted(commands), "an action ran again after a later one had begun"
    needed = Counter([*ORDER, "call", "right"])
    assert runs <= needed + lost, "an action ran again though it was not cut short"
    assert not completed or set(runs) == set(needed), "an action never ran"
    return (runs - needed).total()


def check_hits(app, fleet):
    cut_off, takeovers = set(), 0
    for task in app.views.tasks():
        sessions = [r.data for r in app.log.records(task["id"]) if r.type == "session.started"]
        taken = [one.runner.pid for one, following in pairwise(sessions) if following.takeover]
        cut_off |= set(taken)
        takeovers += len(taken) * (task["parent"] is None)
    struck, lost = fleet.struck, fleet.proxy.lost
    assert struck["kill"] & cut_off and struck["restart"] and struck["freeze"] and lost["append"]
    figures = {"takeovers of a submitted task": takeovers}
    for kind, runners in struck.items():
        figures[f"sessions hit by a {kind}"] = len(runners)
        figures[f"sessions hit by a {kind}, and taken over"] = len(runners & cut_off)
    return figures


def check_projections(app, url):
    def rows():
        app.views.follower.catch_up()
        app.experience.follower.catch_up()
        with psycopg.connect(url) as connection:
            query = "SELECT each::text FROM toedac.{} each ORDER BY 1".format
            return {table: connection.execute(query(table)).fetchall() for table in PROJECTIONS}

    live = rows()
    Service(app).upkeep.rebuild()
    assert rows() == live
    assert live["v_handlings"]


def test_opening_the_log_outlasts_a_dropped_connection(tmp_path):
    server = EmbeddedServer(tmp_path)
    with closing(LossyProxy(server.url())) as proxy, closing(Database(proxy.url)) as database:
        try:
            proxy.lose("transaction")
            log = Log(database)
            gc.collect()
            assert (proxy.lost, list(log.entries("none"))) == ({"transaction": 1}, [])
        finally:
            server.stop()
