"""Workers on a database of their own, and the faults that can be done to them."""

import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil
import psycopg

from harness import PROGRAMS, Project, eventually
from lossy import LossyProxy
from toedac.storage.embedded import EmbeddedServer

LEASE = 2
_AT_WORK = """
    SELECT DISTINCT (latest.runner ->> 'pid')::int FROM toedac.leases, (
        SELECT convert_from(state, 'UTF8')::jsonb #> '{data,runner}' AS runner
        FROM toedac.events WHERE topic = 'session.started' ORDER BY notification_id DESC LIMIT 60
    ) latest WHERE leases.runner = latest.runner ->> 'mark' AND expires > now()
"""


class Fleet:
    def __init__(self, folder, size, draw):
        self.faults, self.struck = Counter(), {"kill": set(), "freeze": set(), "restart": set()}
        """By kind of fault, the ids of the runners that were in a session just then."""
        self.output = folder / "workers.log"
        self._draw, self._home = draw, folder / "home"
        self._server = EmbeddedServer(self._home)
        self.url = self._server.url()
        self.proxy = LossyProxy(self.url)
        self.project = Project(
            folder / "work",
            TOEDAC_HOME=str(self._home),
            TOEDAC_DATABASE_URL=self.proxy.url,
            TOEDAC_EMBEDDING_MODEL="none",
            TOEDAC_LEASE_SECONDS=str(LEASE),
            TEST_OWNER=str(folder),
        )
        self._thaws = []
        self.on_idle = lambda: None
        """Called when a fault finds no task to hit."""
        self.workers = [self._start() for _ in range(size)]
        self._wait_until_all_serve()

    def kill_worker(self):
        worker, runners = self._busy_worker()
        worker.kill()
        worker.wait()
        self.workers[self.workers.index(worker)] = self._start()
        self._count("kill -9 of a worker", "kill", runners)

    def kill_runner(self):
        while True:
            runner = self._draw.choice(self._busy_worker()[1])
            with suppress(psutil.NoSuchProcess):  # Its session has just ended.
                runner.kill()
                return self._count("kill -9 of a runner", "kill", [runner])

    def freeze(self):
        """A worker and its runners, for longer than their leases. Their commands go on."""
        worker, runners = self._busy_worker()
        frozen = [psutil.Process(worker.pid), *runners]
        _send(frozen, signal.SIGSTOP)
        self._thaws.append(threading.Timer(2.5 * LEASE, _send, [frozen, signal.SIGCONT]))
        self._thaws[-1].start()
        self._count("SIGSTOP of a worker", "freeze", runners)

    def restart_database(self):
        """In turn with crash recovery, and cleanly."""
        self._wait_until_all_serve()
        self._busy_worker()
        runners = [runner for worker in self.workers for runner in self._runners(worker)]
        if self.faults["database restart"] % 2 == 0:
            server = postmaster(self._home)
            server.send_signal(signal.SIGQUIT)
            eventually(lambda: not is_awake(server))
        self._server.stop()
        time.sleep(self._draw.uniform(0, 1))
        self._server.url()
        self._count("database restart", "restart", runners)

    def lose_acknowledgements(self):
        for kind in ("append", "append", "append", "transaction", "fetched job"):
            self.proxy.lose(kind)

    def thaw(self):
        for timer in self._thaws:
            timer.join()

    def close(self):
        for process in self.project.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.proxy.close()
        self._server.stop()

    def _start(self):
        with self.output.open("ab") as output:
            return subprocess.Popen(
                [PROGRAMS / "toedac", "worker", "--concurrency=2"],
                cwd=self.project.folder,
                env=self.project.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def _wait_until_all_serve(self):
        """Like any command, a worker exits if the database is away when it starts."""
        started = len(self.workers) + self.faults["kill -9 of a worker"]
        eventually(lambda: self.output.read_text().count("serving default") == started)

    def _count(self, fault, kind, runners):
        self.faults[fault] += 1
        self.struck[kind] |= {runner.pid for runner in runners}

    def _busy_worker(self):
        """A random moment in some session: its worker, with the runners that it has at work."""
        for turn in range(1, 2000):
            time.sleep(self._draw.uniform(0, 0.2))
            if busy := [(w, runners) for w in self.workers if (runners := self._runners(w))]:
                return self._draw.choice(busy)
            if turn % 30 == 0:
                self.on_idle()
        raise AssertionError("no worker takes a task")

    def _runners(self, worker):
        assert worker.poll() is None, f"a worker has exited by itself; see {self.output}"
        with psycopg.connect(self.url) as connection:
            at_work = {pid for (pid,) in connection.execute(_AT_WORK)}
        children = psutil.Process(worker.pid).children(recursive=True)
        return [child for child in children if child.pid in at_work and is_awake(child)]


def postmaster(home):
    return psutil.Process(int((home / "postgres/postmaster.pid").read_text().split()[0]))


def is_awake(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False


def _send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
