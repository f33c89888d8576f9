"""Showing a point of a long history.

One plan runs in rounds. The figure is the slowest of three points (early, middle and late), each
just before a snapshot is due.
"""

from collections.abc import Iterator
from functools import partial

from speed.figures import Figure, at_most, medians
from speed.tasks import command, parsed

from toedac.app import App
from toedac.projections.report import Report
from toedac.service import Service
from toedac.storage.log import SNAPSHOT_EVERY

FEW, MANY, ACTIONS, RUNS = 10_000, 100_000, 500, 3


def measure(app: App) -> Iterator[Figure]:
    tasks = {events: _in_rounds(app, events) for events in (FEW, MANY)}
    ways = {
        "`show --at`": lambda task, at: command("show", task, "--at", at),
        "The same without start-up": lambda task, at: Service(app).history.show(task, at),
    }
    for name, show in ways.items():
        # Just before a snapshot, where there is the most to fold.
        points = {
            f"{events} {at}": partial(show, state.id, at)
            for events, state in tasks.items()
            for at in (2 * SNAPSHOT_EVERY - 1, events // 2 - 1, events - 1)
        }
        seconds = medians(points, RUNS)
        few, many = (
            1000 * max(s for point, s in seconds.items() if point.startswith(f"{events} "))
            for events in tasks
        )
        detail = f"{many:.0f} and {few:.0f} ms"
        yield at_most(f"{name}, {MANY:,} events against {FEW:,}", many / few, 2, detail)


def _in_rounds(app: App, events: int) -> Report:
    """The same plan, for as many rounds as make that many events."""
    task = parsed(
        app,
        [{"id": f"n{number}", "call": "os:getpid"} for number in range(ACTIONS)],
        target={"goal": "Go round", "criteria": [{"id": "never", "file": "never"}]},
        stop={"metric": {"run": "echo $TOEDAC_ROUND"}, "plateau": {"min_gain": 0.5}},
        budget={"rounds": events // (3 * ACTIONS) + 1},
    )
    state = Service(app).tasks.run(task)
    assert state.version >= events, (state.status, state.reason)
    return state
