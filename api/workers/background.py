"""Having a stored task run by a process of its own, which outlives the one that asks."""

import os
import subprocess
import sys
import threading
import time
from tempfile import TemporaryFile

from toedac.app import App
from toedac.domain.errors import Refused, Unavailable
from toedac.engine.session.ownership import require_free
from toedac.projections.family import is_waiting
from toedac.storage.files.decoding import readable

_PATIENCE = 30.0


def run_in_background(app: App, task: str) -> None:
    """Returns once the runner has the task, and raises what kept it from taking it."""
    log = app.log
    state = log.load(task).state
    if state.final or is_waiting(log, state):
        return
    require_free(state, log.leases)
    with TemporaryFile() as complaints:
        try:
            runner = subprocess.Popen(
                [sys.executable, "-P", "-m", "toedac.cli", "resume", task],
                env={**os.environ, **_variables(app)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"cannot start a runner for task {task}: {error.strerror}") from None
        threading.Thread(target=runner.wait, name="toedac-reaper", daemon=True).start()
        deadline, ended = time.monotonic() + _PATIENCE, False
        while not ended and time.monotonic() < deadline:
            time.sleep(0.05)
            ended = runner.returncode is not None
            if any((r.session or 0) > state.epoch for r in log.records(task, state.version)):
                return
        if ended and runner.returncode not in (0, 3, 4):
            said = readable(os.pread(complaints.fileno(), 2**16, 0)).strip().rpartition("\n")[2]
            kind = Refused if runner.returncode == 2 else Unavailable
            raise kind(f"task {task} was not started: {said or 'its runner died'}")


def _variables(app: App) -> dict[str, str]:
    given = app.environment.model_dump(exclude_defaults=True, exclude_none=True)
    return {f"TOEDAC_{name.upper()}": str(value) for name, value in given.items()}
