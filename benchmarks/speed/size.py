"""Bytes stored for a step that puts out a random kilobyte.

It is the growth of all tables and indexes, with toedac's projections caught up. LangGraph keeps the
outputs in a `DeltaChannel` with its default of a snapshot every 100 updates. Each snapshot holds
all outputs so far, so its figure is lower for shorter runs and higher for longer ones.
"""

from collections.abc import Callable, Iterator

from speed import peers
from speed.figures import Figure, at_most
from speed.tasks import calls, complete, parsed
from speed.work import kilobyte

from toedac.app import App

STEPS = 1000
_SIZE = b"""
SELECT sum(pg_total_relation_size(oid))::bigint AS bytes FROM pg_class
WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
"""


def measure(app: App) -> Iterator[Figure]:
    def ours() -> None:
        complete(app, parsed(app, calls(STEPS, "print_kilobyte")))
        app.views.follower.catch_up()
        app.experience.follower.catch_up()

    size = {"toedac": _growth(app, ours)}
    for peer in (peers.langgraph, peers.dbos):
        with peer(app.database_url, kilobyte, STEPS) as run:
            size[peer.__name__] = _growth(app, run)
    detail = f"{size['toedac']:,} and {size['langgraph']:,}; DBOS {size['dbos']:,}"
    ratio = size["toedac"] / size["langgraph"]
    yield at_most("Bytes per step with 1 KB of output, against LangGraph", ratio, 0.5, detail)


def _growth(app: App, run: Callable[[], None]) -> int:
    [before] = app.log.database.rows(_SIZE)
    run()
    [after] = app.log.database.rows(_SIZE)
    return int(after["bytes"] - before["bytes"]) // STEPS
