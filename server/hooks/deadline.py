"""Ending the hook in time, with exit code 0 and at most one answer, whatever it is waiting for."""

import json
import os
import signal
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

_GRACE = 5.0


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.excuse: Mapping[str, object] = {}
        """The answer if the time runs out."""
        self._answered = threading.Lock()
        self.allow(seconds)
        signal.signal(signal.SIGTERM, lambda *_: self._give_up())
        threading.Thread(target=self._watch, daemon=True).start()

    def allow(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def answer(self, reply: Mapping[str, object]) -> None:
        if self._answered.acquire(blocking=False) and reply:
            with suppress(OSError), open(1, "w", closefd=False) as output:
                print(json.dumps(reply), file=output)

    def _watch(self) -> None:
        while time.monotonic() < self._end:
            time.sleep(0.05)
        # A session takes this signal as a pause, and ends the check that it is running.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(_GRACE)
        self._give_up()

    def _give_up(self) -> NoReturn:
        self.answer(self.excuse)
        os._exit(0)
