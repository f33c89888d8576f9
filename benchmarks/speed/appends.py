"""Where the one lock round appends becomes the limit.

Processes only append, three events at a time. `commit_delay` stands in for a slow disk.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from itertools import count
from multiprocessing import get_context

from psycopg.conninfo import make_conninfo
from speed.figures import Figure

from toedac.app import App
from toedac.domain.events import AttemptStarted
from toedac.domain.record import make_record
from toedac.domain.work import Actor, AttemptKey
from toedac.storage.database import Database
from toedac.storage.ids import new_id
from toedac.storage.log import Log

WRITERS, SECONDS, EVENTS_IN_A_STEP = (1, 2, 4, 8), 2.0, 3
# PostgreSQL then waits before each flush of its log, as it would for a slow disk.
_SLOW = "-c commit_delay=5000 -c commit_siblings=0"


def measure(app: App) -> Iterator[Figure]:
    urls = {
        "": app.database_url,
        ", fsync 5 ms slower": make_conninfo(app.database_url, options=_SLOW),
    }
    with ProcessPoolExecutor(max(WRITERS), get_context("spawn")) as pool:
        list(pool.map(_write, [app.database_url] * max(WRITERS), [time.time() + 3] * max(WRITERS)))
        for condition, url in urls.items():
            rates = [
                sum(pool.map(_write, [url] * writers, [time.time() + 0.5] * writers)) / SECONDS
                for writers in WRITERS
            ]
            name = f"Appends a second with 1, 2, 4 and 8 writers{condition}"
            yield Figure(name, "; ".join(f"{rate:,.0f}" for rate in rates))


def _write(url: str, start: float) -> int:
    """How many appends ended within the seconds after ``start``."""
    log, stream, versions = Log(Database(url)), new_id(), count(1)
    event = AttemptStarted(key=AttemptKey(action="a", plan=1, round=1, number=1), command="true")
    actor, heads, done = Actor(name="toedac", role="engine"), {}, 0
    while time.time() < start + SECONDS:
        records = [
            make_record(event, stream, next(versions), datetime.now(UTC), "command", actor)
            for _ in range(EVENTS_IN_A_STEP)
        ]
        heads = log.append(records, heads)
        done += start <= time.time() < start + SECONDS
    log.database.close()
    return done
