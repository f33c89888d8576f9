"""Putting a worker together."""

from collections import Counter
from contextlib import closing
from functools import partial

import toedac.reasoners.agents  # noqa: F401  Imported once here, and not by every runner.
from toedac.app import App
from toedac.domain.errors import ToedacError
from toedac.engine.workers import session
from toedac.engine.workers.runners import Runners, Shift
from toedac.engine.workers.spawning import Forks, Line, Message
from toedac.engine.workers.warmth import warm_up
from toedac.engine.workers.worker import Worker


def work(app: App, shift: Shift) -> Counter[str]:
    """Until it is idle or told to stop. Returns how many sessions ended in each status.

    The application must not have connected yet, since each runner is a fork of this process.
    """
    _ = app.database_url, app.classifier
    warm_up()
    with closing(Forks(partial(_run, app))) as forks:
        runners = Runners(forks, shift)
        Worker(app.log, runners, shift, app.environment.lease_seconds).run()
    return runners.sessions


def _run(workers: App, order: Message, line: Line) -> None:
    app = App(lambda text: line.send(notice=text), **dict(workers.environment))
    app.database_url = workers.database_url  # An embedded server that was stopped stays so.
    try:
        session.run(app.services, order, line)
    except ToedacError as error:
        line.send(cut_off=str(error))
    finally:
        app.close()
