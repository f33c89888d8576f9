"""One home with its embedded server, and what a laptop's life does to the tasks there.

Each action waits at a gate, so a fault meets a runner that is in the middle of one. Nothing here
starts the server again, and results are read only once the runner has ended.
"""

import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import psycopg

from chaos import is_awake, postmaster
from harness import Project, attempts, eventually, finish
from toedac.storage.backup.label import checked_label
from toedac.storage.embedded import EmbeddedServer

GATES = ("a", "b", "c", "d")
HOURS = 3  # More than a task's default time budget.
VARIABLES = {
    "PGCHANNELBINDING": "require",
    "PGCLIENTENCODING": "LATIN1",
    "PGDATA": "/nowhere",
    "PGDATESTYLE": "German",
    "PGHOSTADDR": "nowhere",
    "PGOPTIONS": "-c default_transaction_read_only=on",
    "PGREQUIREAUTH": "scram-sha-256",
    "PGSERVICE": "undefined",
    "PGTARGETSESSIONATTRS": "standby",
    "PGTZ": "Nowhere/Land",
}


class Laptop:
    def __init__(self, folder, draw):
        self.faults, self.tasks = Counter(), 0
        self._folder, self._draw, self._home = folder, draw, folder / "home"
        self._lid, self._backups = folder / "lid.so", folder / "backups"
        self._backups.mkdir(parents=True)
        source = Path(__file__).with_name("lid.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self._lid, source, "-ldl"], check=True)

    def live_through(self, during, ending=None, closed_pipe=False, variables=False):
        """Run one task. ``during`` has a fault for each of its first gates."""
        self.tasks += 1
        self._work = work = Project(
            self._folder / f"work{self.tasks}",
            TOEDAC_HOME=str(self._home),
            TOEDAC_EMBEDDING_MODEL="none",
            TEST_OWNER=str(self._folder),
            GATES=str(self._folder / f"gates{self.tasks}"),
        )
        self._gates, self._slept = Path(work.env["GATES"]), 0
        self._gates.mkdir()
        chosen = self._draw.sample(sorted(VARIABLES), 4) if variables else []
        work.env |= {name: VARIABLES[name] for name in chosen}
        runner = self._start(ending, Laptop.suspend in during)
        for gate, fault in zip(GATES, [*during, *[None] * len(GATES)], strict=False):
            self._reach(gate, runner)
            if closed_pipe and gate == GATES[0]:
                runner.stdout.close()
                runner.stderr.close()
            if fault:
                fault(self)
            (self._gates / f"{gate}.open").touch()
        report, undone = (ending or Laptop._complete)(self, runner)

        assert work.lines("ledger") == [*GATES, *undone], "an action or an undo ran twice, or never"
        assert attempts(report)[: len(GATES)] == [1] * len(GATES), "a result was forgotten"
        assert {f"{name}={VARIABLES[name]}" for name in chosen} <= set(work.lines("variables"))
        assert report["spent"]["seconds"] < 3600, "sleep was counted as running time"
        if self._slept:
            times = [datetime.fromisoformat(line["at"]) for line in work.timeline(report["id"])]
            self.faults["suspend"] += (times[-1] - times[0]) // timedelta(hours=HOURS)
        self.faults["closed pipe"] += closed_pipe
        self.faults["task under hostile PG* variables"] += variables

    def kill_server(self):
        self._server().kill()
        self.faults["kill -9 of the embedded server"] += 1

    def orphan_backend(self):
        """One that does not notice its server's death, as if it were busy."""
        server = self._server()
        sockets = (self._home / "postgres/postmaster.pid").read_text().splitlines()[4]
        with psycopg.connect(host=sockets, user="toedac", dbname="postgres") as connection:
            psutil.Process(connection.info.backend_pid).suspend()
        server.kill()
        self.faults["kill -9 of the embedded server, leaving an orphan"] += 1

    def suspend(self):
        self._slept += HOURS
        (self._gates / "slept").write_bytes(bytes(self._slept))
        time.sleep(0.15)  # For the runner to look at its clocks.

    def move_home(self):
        """The runner goes on with the old path."""
        server = self._server()
        self._home = self._home.rename(self._folder / f"home{self.faults.total()}")
        self._work.env["TOEDAC_HOME"] = str(self._home)
        assert self._work.json("list", "--limit", 1)
        assert postmaster(self._home) == server, "a moved home has lost its server"
        self.faults["moved home"] += 1

    def copy_home(self):
        server, copy = self._server(), self._folder / "copy"
        # It may complain, since the server's files come and go.
        subprocess.run(["cp", "-a", self._home, copy], stderr=subprocess.DEVNULL)
        assert self._work.json("db", "stop", TOEDAC_HOME=str(copy)) == {"stopped": False}
        assert is_awake(server), "a copy has stopped the original's server"
        shutil.rmtree(copy)
        self.faults["copied home"] += 1

    def end_backup(self):
        """Until a signal has really met one, since a small backup is quick."""
        numbers = (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)
        number = numbers[sum(n for name, n in self.faults.items() if "backup" in name) % 3]
        file = self._backups / "backup"

        def drafts():
            return [path for path in self._backups.iterdir() if path != file]

        for _ in range(20):
            backup = self._work.start("db", "backup", file)
            while not drafts() and backup.poll(0.002) is None:
                pass
            backup.send_signal(number)
            if (code := finish(backup, None).returncode) == -number:
                break
            assert code == 0
        assert code == -number, "no signal met a backup"
        if number == signal.SIGKILL:
            eventually(lambda: not drafts())
        assert not drafts(), "a backup has left litter"
        with suppress(FileNotFoundError), file.open("rb") as earlier:
            checked_label(earlier, file)
        self.faults[f"{number.name} in a backup"] += 1

    def kill_in_undo(self, runner):
        self._reach("refund", runner)
        runner.kill()
        finish(runner, -signal.SIGKILL)
        (self._gates / "refund.open").touch()
        report = self._work.json("resume", self._work.latest()["id"], code=1)
        assert [undo["left"] for undo in report["failed_undos"]] == ["unknown"]
        self.faults["kill -9 in the undo of a once action"] += 1
        return report, ["refund"]

    def take_workspace_away(self, runner):
        finish(runner, 3)
        folder, elsewhere = self._work.folder, self._work.beside("elsewhere")
        task = elsewhere.latest()["id"]
        (self._gates / "refund.open").touch()
        away = folder.rename(self._folder / "away")
        owed = elsewhere.json("cancel", task, code=1)["failed_undos"]
        assert [undo["left"] for undo in owed] == ["owed"]
        away.rename(folder)
        report = elsewhere.json("cancel", task)
        self.faults["workspace away when an undo is due"] += 1
        return report, ["refund"]

    def close(self):
        for process in self._work.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        EmbeddedServer(self._home).stop()

    def _complete(self, runner):
        finish(runner)
        report = self._work.show(self._work.latest()["id"])
        assert report["status"] == "completed"
        return report, []

    def _start(self, ending, will_suspend):
        def gated(name):
            waiting = f'until test -e "$GATES/{name}.open"; do sleep 0.03; done'
            return f'echo {name} >> ledger; touch "$GATES/{name}"; {waiting}'

        work, plan = self._work, [{"run": gated(name)} for name in GATES]
        plan[1] |= {"once": True, "undo": gated("refund")}
        plan.append({"run": "env > variables"})
        keys = {}
        if ending is Laptop.kill_in_undo:
            plan.append({"run": "false"})
            keys = {"recovery": {"escalate": "fail"}}
        elif ending is Laptop.take_workspace_away:
            plan.append({"run": "true", "approval": True})
        arguments = "run", work.task(*plan, **keys)
        if not ending and self._draw.random() < 0.5:
            work.toedac("submit", arguments[1])
            arguments = "worker", "--until-idle"
        if will_suspend:
            clock = {"LD_PRELOAD": str(self._lid), "SLEPT": str(self._gates / "slept")}
            return work.start_afresh(*arguments, **clock)
        return work.start(*arguments)

    def _reach(self, gate, runner):
        eventually(lambda: (self._gates / gate).exists() or runner.poll() is not None)
        assert runner.poll() is None, f"the runner left before {gate}: {runner.communicate()}"

    def _server(self):
        """After a kill, the runner may have got one more commit out of a backend."""

        def ready():
            with suppress(OSError, IndexError, psutil.NoSuchProcess):
                status = (self._home / "postgres/postmaster.pid").read_text().split()[-1]
                return status == "ready" and is_awake(server := postmaster(self._home)) and server

        return eventually(ready)
