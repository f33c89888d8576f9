"""Four workers against one, on tasks that sleep.

Each pool runs once, and is timed from the first session's start to the last one's end.
"""

from collections.abc import Iterator

import workers
from speed.figures import Figure

from toedac.app import App

TASKS, SECONDS = 40, 1.0


def measure(app: App) -> Iterator[Figure]:
    one, four = (workers.measure(app, count, TASKS, SECONDS)[0] for count in (1, 4))
    value = f"{one / four:.2f} ({TASKS / four:.2f} and {TASKS / one:.2f} tasks a second)"
    yield Figure("4 workers against 1", value, "at least 3.5", one / four >= 3.5)
