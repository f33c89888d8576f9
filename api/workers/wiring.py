"""Putting a worker together."""

from collections import Counter
from contextlib import closing
from functools import partial

import toedac.reasoners.agents  # noqa: F401  Imported once here, and not by every runner.
from toedac.app import App
from toedac.domain.errors import ToedacError
from toedac.workers import session
from toedac.workers.runners import Runners, WorkerOptions
from toedac.workers.spawning import Message, Spawner, WorkerPipe
from toedac.workers.warmth import warm_up
from toedac.workers.worker import Worker


def work(app: App, options: WorkerOptions) -> Counter[str]:
    """Until it is idle or told to stop. Returns how many sessions ended in each status.

    The application must not have connected yet, since each runner is a fork of this process.
    """
    _ = app.address, app.settings.classifier
    warm_up()
    with closing(Spawner(partial(_run, app))) as spawner:
        runners = Runners(spawner, options)
        Worker(app.log, runners, options, app.environment.lease_seconds).run()
    return runners.sessions


def _run(workers: App, order: Message, line: WorkerPipe) -> None:
    app = App(lambda text: line.send(notice=text), **dict(workers.environment))
    app.address = workers.address  # An embedded server that its owner has stopped stays so.
    try:
        session.run(app.runtime, order, line)
    except ToedacError as error:
        line.send(cut_off=str(error))
    finally:
        app.close()
