"""Making all that is derived again, against only reading and decoding the log.

`rebuild` embeds nothing, and leaves snapshots to each task's next load, which is timed apart.
"""

from collections.abc import Iterator

from speed.figures import Figure, medians, timed
from speed.tasks import calls, complete, parsed

from toedac.app import App
from toedac.service import Service
from toedac.storage.application import BATCH

SHORT_TASKS, SHORT_STEPS, LONG_STEPS, RUNS = 200, 10, 5000, 5


def measure(app: App) -> Iterator[Figure]:
    for number in range(SHORT_TASKS):
        name = f"part-{'abcdefghij'[number % 10]}.csv"
        failing = {"id": "read", "call": "work:read", "with": {"name": name}}
        plan = [*calls(SHORT_STEPS - 1), failing | {"fixes": [{"run": f"touch {name}"}]}]
        target = {"goal": f"Load batch {number}", "criteria": [{"id": "there", "file": name}]}
        assert complete(app, parsed(app, plan, target=target)).spent.attempts == len(plan) + 1
    yield _figure(app, f"`rebuild`, {SHORT_TASKS} short tasks with a failure each")
    long = complete(app, parsed(app, calls(LONG_STEPS)))
    yield _figure(app, f"`rebuild`, those and a task of {LONG_STEPS:,} steps")
    first, second = (1000 * timed(lambda: app.log.load(long.id)) for _ in range(2))
    name = "Loading that task after `rebuild`, which retakes its snapshots; and again"
    yield Figure(name, f"{first:.0f} ms; {second:.0f} ms")


def _figure(app: App, name: str) -> Figure:
    seconds = medians({"read": lambda: _read(app), "rebuild": Service(app).upkeep.rebuild}, RUNS)
    share, events = seconds["read"] / seconds["rebuild"], _read(app)
    rates = f"{events / seconds['rebuild']:,.0f} and {events / seconds['read']:,.0f} events/s"
    return Figure(name, f"{share:.2f} ({rates})", "at least 0.2 of reading", share >= 0.2)


def _read(app: App) -> int:
    log, position, count = app.log, 0, 0
    while page := log.application.notification_log.select(position + 1, BATCH):
        count += len([log.mapper.decode(notification) for notification in page])
        position = page[-1].id
    return count
