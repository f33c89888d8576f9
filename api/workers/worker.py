"""A worker: it sweeps for tasks, takes wake-ups from Procrastinate, and gives each a runner."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

import procrastinate
import psycopg
from procrastinate.exceptions import ConnectorException

from toedac.domain.errors import Unavailable
from toedac.domain.text import count
from toedac.execution.waiting import Background
from toedac.storage.embedded import CannotStart, StoppedByOwner
from toedac.storage.ids import new_id
from toedac.storage.log import Log
from toedac.workers.jobs import JobConnector, install_schema
from toedac.workers.roster import Roster
from toedac.workers.runners import Runners, WorkerOptions
from toedac.workers.spawning import STOP_SIGNALS, SpawnerGone
from toedac.workers.sweep import Sweep

T = TypeVar("T")
_POLL_SECONDS = 0.4
_DAY = 86400.0


class Worker:
    def __init__(self, log: Log, runners: Runners, options: WorkerOptions, lease: float) -> None:
        self._log, self._runners, self._options, self._lease = log, runners, options, lease
        self._name = f"@{new_id()}"
        """Also the name of a queue of its own, which no owner can write."""
        self._roster = Roster(log.database)
        self._sweep = Sweep(log, options.queues, lease, options.notice)
        self._connector = JobConnector(log.database)
        self._app = procrastinate.App(connector=self._connector)
        self._job = self._app.task(name="toedac.wake")(self._wake)
        self._signals, self._stopping = 0, asyncio.Event()
        self._failure: Exception | None = None
        self._signed_on = -float("inf")

    def run(self) -> None:
        install_schema(self._log.database)
        # Outages are told once, in words; and a job that was ended twice is of no account.
        for name in ("procrastinate", "psycopg", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        asyncio.run(self._work())
        if self._failure:
            raise self._failure

    async def _work(self) -> None:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:
                asyncio.get_running_loop().add_signal_handler(number, self._signalled, number)
        try:
            await self._app.open_async()
        except (ConnectorException, psycopg.Error) as error:
            raise Unavailable(f"the database is unavailable: {error.__cause__ or error}") from None
        queues, size = ", ".join(self._options.queues), count(self._options.concurrency, "task")
        self._options.notice(f"serving {queues}, {size} at a time")
        sweeping, taking = asyncio.create_task(self._keep_sweeping()), None
        stopping = asyncio.create_task(self._stopping.wait())
        while not (stopping.done() or sweeping.done()):
            taking = asyncio.create_task(self._take_jobs())
            await asyncio.wait([stopping, sweeping, taking], return_when=asyncio.FIRST_COMPLETED)
            if taking.done():
                taking.result()
        self._stopping.set()
        self._connector.patient = False
        sweeping.cancel()
        leaving = Background(lambda: self._roster.sign_off(self._name))
        if taking:
            taking.cancel()  # Procrastinate then waits for the jobs in hand.
            await asyncio.wait([taking])
        leaving.finished(2)
        await self._app.close_async()
        with suppress(asyncio.CancelledError):
            await sweeping

    def _signalled(self, number: int) -> None:
        self._signals += 1
        self._stopping.set()
        running = count(len(self._runners), "running task")
        if self._signals > 2:
            os._exit(128 + number)
        elif self._signals == 2:
            self._options.notice(f"handing back {running}; another signal ends this worker at once")
            self._runners.recall()
        elif self._runners:
            self._options.notice(f"waiting for {running}; another signal interrupts and hands back")

    async def _take_jobs(self) -> None:
        try:
            await self._app.run_worker_async(
                queues=[*self._options.queues, self._name],
                concurrency=self._options.concurrency,
                # Polling outlasts a restart and works through a pooler, which LISTEN does not.
                listen_notify=False,
                fetch_job_polling_interval=_POLL_SECONDS / 2,
                abort_job_polling_interval=_DAY,
                stalled_worker_timeout=_DAY,
                delete_jobs="always",
                install_signal_handlers=False,
            )
        except ConnectorException as error:
            if not self._stopping.is_set():
                self._options.notice(f"cannot take jobs, and will try again: {error.__cause__}")
                await asyncio.sleep(self._lease / 4)

    async def _keep_sweeping(self) -> None:
        outage: type[Exception] | None = None
        while True:
            try:
                await self._sweep_once()
            except (Unavailable, ConnectorException) as error:
                stopped = isinstance(error, StoppedByOwner) and self._options.until_idle
                if stopped or isinstance(error, CannotStart):
                    self._failure = error
                    return
                if outage is not type(error):
                    self._options.notice(f"{error}; waiting for it")
                outage = type(error)
            else:
                if outage:
                    self._options.notice("the database is back")
                outage = None
            await asyncio.sleep(_POLL_SECONDS)

    async def _sweep_once(self) -> None:
        # By the wall clock, as the roster's entry expires: a laptop may have been shut.
        if abs(time.time() - self._signed_on) > self._lease / 4:
            await _apart(
                lambda: self._roster.sign_on(self._name, self._options.queues, self._lease)
            )
            await _apart(self._sweep.tidy)
            self._signed_on = time.time()
        for task, position, queue, at in await _apart(self._sweep.due):
            job = self._job.configure(queue=queue, schedule_at=at)
            await job.defer_async(task=task, position=position, unable=[])
        if self._options.until_idle and not self._runners and await _apart(self._sweep.is_idle):
            self._stopping.set()

    async def _wake(self, task: str, position: int, unable: list[str]) -> None:
        """``unable`` names the workers that have found that they cannot run the task."""
        try:
            outcome = await self._runners.drive(task)
            if "unable" not in outcome:
                return
            self._options.tell(task, f"cannot run here: {outcome['unable']}")
            unable = [*unable, self._name]
            serving = await _apart(
                lambda: self._roster.serving(self._log.load(task).state.queue or "")
            )
            if other := next((name for name in serving if name not in unable), None):
                job = self._job.configure(queue=other)
                await job.defer_async(task=task, position=position, unable=[*unable])
            elif "ended" not in await self._runners.session(task, outcome["unable"]):
                with suppress(TimeoutError):  # Whatever is wrong, it must not be tried in a loop.
                    await asyncio.wait_for(self._stopping.wait(), self._lease / 4)
        except SpawnerGone as error:
            self._failure = error
            self._stopping.set()
        except Unavailable:  # The sweep finds the task again.
            return
        except Exception as error:  # noqa: BLE001  Procrastinate would only log it.
            self._options.tell(task, f"left: {error!r}")
            await asyncio.sleep(self._lease / 4)


async def _apart(function: Callable[[], T]) -> T:
    """In a thread that, unlike an executor's, cannot hold up the exit while the database hangs."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def call() -> None:
        try:
            result.set_result(function())
        except Exception as error:  # noqa: BLE001  It is handed to whoever waits.
            result.set_exception(error)

    Background(call)
    return await asyncio.wrap_future(result)
