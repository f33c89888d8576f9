"""One durable step that does nothing.

Each contestant makes 1,000 calls, timed from creating the task or workflow to its end. toedac runs
a parsed plan of `call` actions, DBOS one workflow of steps, and LangGraph a looping node with
`durability="sync"`. The figure for `toedac run` is the command on 2,000 actions less that on 1,000.
"""

from collections.abc import Iterator
from contextlib import ExitStack

from speed import peers
from speed.figures import Figure, at_most, medians
from speed.tasks import calls, command, complete, parsed, task_file
from speed.work import nothing

from toedac.app import App

STEPS, RUNS = 1000, 5


def measure(app: App) -> Iterator[Figure]:
    task = parsed(app, calls(STEPS))
    short, long = (task_file(app, calls(count)) for count in (STEPS, 2 * STEPS))
    with ExitStack() as stack:
        others = {
            peer.__name__: stack.enter_context(peer(app.database_url, nothing, STEPS))
            for peer in (peers.dbos, peers.langgraph, peers.inserts)
        }
        ours = {
            "toedac": lambda: complete(app, task),
            "short": lambda: command("run", short),
            "long": lambda: command("run", long),
        }
        ms = {name: 1000 * s / STEPS for name, s in medians(others | ours, RUNS).items()}

    step, whole = ms["toedac"], ms["long"] - ms["short"]
    against_dbos = f"{step:.2f} and {ms['dbos']:.2f} ms"
    yield at_most("A step, against DBOS", step / ms["dbos"], 1, against_dbos)
    against_langgraph = f"{step / ms['langgraph']:.2f} ({step:.2f} and {ms['langgraph']:.2f} ms)"
    yield Figure("A step, against LangGraph", against_langgraph, "below 1", step < ms["langgraph"])
    yield Figure("One bare INSERT", f"{ms['inserts']:.2f} ms")
    yield Figure("A step of `toedac run`, with parsing and printing", f"{whole:.2f} ms")
