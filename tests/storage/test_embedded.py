import json
import os
import pwd
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest

from harness import Project, eventually, finish, free_port
from toedac.storage.binaries import Binaries
from toedac.storage.database import Database
from toedac.storage.embedded import EmbeddedServer

pytestmark = pytest.mark.slow


@pytest.fixture
def fresh(tmp_path):
    home = tmp_path / "closed" / "我的 home's"
    (tmp_path / "closed").mkdir(0o700)
    project = Project(tmp_path / "work", TOEDAC_HOME=str(home), TOEDAC_EMBEDDING_MODEL="none")
    project.home = home
    yield project
    project.toedac("db", "stop")


def postmaster(home):
    return psutil.Process(int((home / "postgres/postmaster.pid").read_text().split()[0]))


def test_four_first_commands_at_once_all_succeed(fresh):
    fresh.task("true")
    for process in [fresh.start("run", "task.json") for _ in range(4)]:
        finish(process)
    assert [task["status"] for task in fresh.json("list")] == ["completed"] * 4
    assert stat.S_IMODE(fresh.home.parent.stat().st_mode) == 0o700


def test_the_server_is_private_durable_and_comes_back(fresh):
    report = fresh.run("true")
    url = fresh.toedac("db", "url").stdout.strip()
    with psycopg.connect(url) as connection:
        assert connection.execute("SHOW listen_addresses").fetchone() == ("",)
        assert connection.execute("SHOW fsync").fetchone() == ("on",)
        sockets = Path(connection.info.host)
    assert stat.S_IMODE(sockets.stat().st_mode) == 0o700

    assert fresh.json("db", "stop") == {"stopped": True}
    assert fresh.json("db", "stop") == {"stopped": False}
    assert fresh.json("show", report["id"]) == report
    postmaster(fresh.home).kill()
    assert fresh.json("show", report["id"]) == report
    shutil.rmtree(sockets)
    assert fresh.json("show", report["id"]) == report


def test_a_home_that_is_made_again_does_not_meet_its_old_server(fresh):
    fresh.run("true")
    old = postmaster(fresh.home)
    shutil.rmtree(fresh.home)
    assert fresh.json("list") == []
    old.kill()


def test_an_ordinary_user_can_have_a_database():
    folder = Path(tempfile.mkdtemp(prefix="toedac 用户 "))
    programs = Binaries()._folder
    if os.geteuid() == 0:
        account = pwd.getpwnam("daemon")
        os.chown(folder, account.pw_uid, account.pw_gid)
    __import__("filelock")  # The account may be unable to read this Python's own files.
    child = os.fork()
    if not child:
        try:
            if os.geteuid() == 0:
                os.setgid(account.pw_gid)
                os.setuid(account.pw_uid)
            server = EmbeddedServer(folder / "home")
            server._binaries._folder = programs
            rows = Database(server.url()).rows(b"SELECT '[1,2]'::vector <-> '[1,5]' AS distance")
            (folder / "result").write_text(json.dumps([os.geteuid(), rows, server.stop()]))
        except BaseException as error:  # noqa: BLE001
            print(repr(error), file=sys.stderr)
        os._exit(0)
    os.waitpid(child, 0)
    user, rows, stopped = json.loads((folder / "result").read_text())
    shutil.rmtree(folder)
    assert (user != 0, rows, stopped) == (True, [{"distance": 3.0}], True)


def test_losing_the_database_is_exit_5_and_the_task_resumes(fresh):
    fresh.task("touch begun; until test -e go; do sleep 0.05; done", "echo once >> b.txt")
    runner = fresh.start("run", "task.json")
    eventually(lambda: fresh.exists("begun"))
    fresh.toedac("db", "stop")
    assert "database is unavailable" in finish(runner, 5).stderr
    fresh.write("go")
    assert fresh.json("resume")["status"] == "completed"
    assert fresh.lines("b.txt") == ["once"]


def test_a_bad_url_or_home_names_the_cause(project):
    url = project.env["TOEDAC_DATABASE_URL"]
    closed = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x"
    for wrong, code, cause in (
        (closed, 5, "refused"),
        (url.replace("/test_", "/absent_"), 5, "does not exist"),
        ("mysql://me:hunter2@x", 2, "not a PostgreSQL URL"),
    ):
        message = project.toedac("list", code=code, TOEDAC_DATABASE_URL=wrong).stderr
        assert cause in message
        assert "hunter2" not in message
    file = str(project.write("file"))
    refused = project.toedac("list", code=2, TOEDAC_DATABASE_URL="", TOEDAC_HOME=file)
    assert "not a folder" in refused.stderr
