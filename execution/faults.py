"""Named points at which tests can have the runner kill or freeze itself.

``TOEDAC_FAULT=committed:3`` sends SIGKILL on reaching "committed" for the third time, and
``committed:3:STOP`` sends SIGSTOP.
"""

import os
import signal
from collections import Counter
from functools import cache
from typing import Literal

Point = Literal["before-commit", "committed", "released", "effect-over", "pruned"]
_reached: Counter[str] = Counter()


@cache
def _planned() -> str | None:
    return os.environ.get("TOEDAC_FAULT")


def reach(point: Point) -> None:
    if fault := _planned():
        _reached[point] += 1
        name, number, *how = fault.split(":")
        if (name, int(number)) == (point, _reached[point]):
            os.kill(os.getpid(), signal.Signals[f"SIG{how[0] if how else 'KILL'}"])
