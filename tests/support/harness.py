"""Using toedac as a user does: through its command, on files in a folder.

Results are read in the test's own process, with the Python client, which is several times quicker.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg
import pytest

import warm
from toedac import Client

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.executable).parent
needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="Chromium is not installed"
)
PASSES = [{"id": "ok", "run": "true"}]
_CLIENTS = {}


class Project:
    def __init__(self, folder, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", **env}

    def beside(self, name):
        """Another workspace, on the same database."""
        return Project(self.folder.parent / name, **self.env)

    def write(self, name, content=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def exists(self, name):
        return (self.folder / name).exists()

    def lines(self, name):
        return (self.folder / name).read_text().splitlines() if self.exists(name) else []

    def task(
        self, *plan, criteria=PASSES, goal="Do the job", target=None, name="task.json", **keys
    ):
        """Write a task file. Actions get the ids a, b, c … unless they bring their own."""
        plan = [{"run": action} if isinstance(action, str) else action for action in plan]
        actions = [{"id": chr(97 + place), **action} for place, action in enumerate(plan)]
        target = {"goal": goal, "criteria": criteria, **(target or {})}
        self.write(name, json.dumps({"target": target, "plan": actions, **keys}).encode())
        return name

    def start(self, *arguments, **env):
        return warm.Piped(list(map(str, arguments)), self.folder, self.env | env)

    def start_afresh(self, *arguments, **env):
        """The installed program in a new interpreter, for a test of how it starts or grows."""
        return subprocess.Popen(
            [PROGRAMS / "toedac", *map(str, arguments)],
            cwd=self.folder,
            env={**self.env, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def toedac(self, *arguments, code=0, **env):
        return _checked(*warm.run(list(map(str, arguments)), self.folder, self.env | env), code)

    def json(self, *arguments, code=0, **env):
        return json.loads(self.toedac(*arguments, "--json", code=code, **env).stdout)

    def run(self, *plan, code=0, env=None, **keys):
        return self.json("run", self.task(*plan, **keys), code=code, **(env or {}))

    def resume(self, report, code=0, **env):
        return self.json("resume", report["id"], code=code, **env)

    def answer(self, report, *arguments, code=0):
        return self.toedac("answer", report["requests"][0]["id"], *arguments, code=code)

    def tasks(self):
        return self._read(Client.tasks, "list")

    def latest(self):
        return self.tasks()[0]

    def inbox(self):
        return self._read(Client.inbox, "inbox")

    def show(self, task):
        return self._read(Client.show, "show", task)

    def timeline(self, task):
        return self._read(Client.timeline, "timeline", task)

    def events(self, report, kind):
        return [event["data"] for event in self.timeline(report["id"]) if event["type"] == kind]

    def _read(self, method, command, *arguments):
        """What the command prints as JSON. Only the command knows where an embedded server is."""
        if not self.env.get("TOEDAC_DATABASE_URL"):
            return self.json(command, *arguments)
        found = method(self.client(), *arguments)
        return [_printed(item) for item in found] if isinstance(found, list) else _printed(found)

    def program(self):
        """A `toedac` for scripts, which starts as quickly as the methods here do."""
        forked = shlex.join([sys.executable, "-S", str(ROOT / "tests/support/warm_toedac.py")])
        program = self.beside("bin").write("toedac", f'#!/bin/sh\nexec {forked} "$@"')
        program.chmod(0o755)
        return program

    def client(self):
        url = self.env["TOEDAC_DATABASE_URL"]
        if url not in _CLIENTS:
            # A home with no settings, since a test may have spoilt those of its own.
            _CLIENTS[url] = Client(home=os.devnull, database_url=url, embedding_model="none")
        return _CLIENTS[url]

    def request_for(self, report, step):
        return next(request["id"] for request in report["requests"] if request["step"] == step)

    def choices(self, report):
        """What Decide chose, in order: a fix's command, or else the strategy."""
        chosen = [event["handling"]["chosen"] for event in self.events(report, "decide.chose")]
        return [each["fix"]["command"] if each["fix"] else each["strategy"] for each in chosen]

    def evidence(self, report, name):
        """The stored bytes of the last piece whose label holds ``name``."""
        items = self.json("evidence", report["id"])
        item = [item for item in items if name in item["name"]][-1]
        return self.client().evidence(report["id"], item["hash"])

    def sql(self, *statements):
        with psycopg.connect(self.env["TOEDAC_DATABASE_URL"], autocommit=True) as connection:
            cursor = [connection.execute(statement) for statement in statements][-1]
            return cursor.fetchall() if cursor.description else None

    def stored_bytes(self):
        rows = self.sql(
            "SELECT state FROM toedac.events UNION ALL SELECT content FROM toedac.blobs"
        )
        return b"".join(row[0] for row in rows)

    def processes(self, containing=""):
        """Live processes that this test has started."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_OWNER") == self.env["TEST_OWNER"]:
                    command = " ".join(process.cmdline())
                    if containing in command and "resident.py" not in command:
                        found.append(process)
        return found


def _printed(item):
    # The command leaves a position out, as it belongs to one database.
    return item.model_dump(mode="json", exclude={"position"})


def close_clients():
    while _CLIENTS:
        _CLIENTS.popitem()[1].close()


def finish(process, code=0):
    out, err = process.communicate(timeout=300)
    return _checked(process.returncode, out, err, code)


def _checked(returncode, out, err, code):
    stdout, stderr = out.decode(errors="replace"), err.decode(errors="replace")
    assert "Traceback (most" not in stderr, stderr
    assert code is None or returncode == code, f"exit {returncode}\n{stderr}\n{stdout[:3000]}"
    return SimpleNamespace(returncode=returncode, stdout=stdout, stderr=stderr, raw=out)


def eventually(condition):
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < 120, "it never happened"
        time.sleep(min(0.03 + waited / 10, 0.3))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def statuses(report):
    return {action["id"]: action["status"] for action in report["actions"]}


def attempts(report):
    return [action["attempts"] for action in report["actions"]]


def outcome(report):
    return report["status"], report["reason"]
