import json
import os
import pwd
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg
import pytest
from psycopg import pq

from chaos import postmaster
from harness import Project, attempts, eventually, finish, free_port
from toedac.domain.errors import Unavailable
from toedac.engine.session.watch import Watch
from toedac.storage.address import DatabaseAddress
from toedac.storage.backup.dump import back_up
from toedac.storage.database import Database
from toedac.storage.embedded import CannotStart, EmbeddedServer, StoppedByOwner
from toedac.storage.embedded.binaries import Binaries

pytestmark = pytest.mark.slow


@pytest.fixture
def fresh(tmp_path):
    home = tmp_path / "closed" / "我的 home's"
    (tmp_path / "closed").mkdir(0o700)
    project = Project(tmp_path / "work", TOEDAC_HOME=str(home), TOEDAC_EMBEDDING_MODEL="none")
    project.home = home
    yield project
    project.toedac("db", "stop")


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
    shutil.rmtree(sockets)
    assert fresh.json("show", report["id"]) == report


def test_a_home_that_is_made_again_does_not_meet_its_old_server(fresh):
    fresh.run("true")
    old = postmaster(fresh.home)
    shutil.rmtree(fresh.home)
    assert fresh.json("list") == []
    old.kill()


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The home of a stopped server. Copying it is cheaper than setting one up."""
    home = tmp_path_factory.mktemp("template") / "home"
    server = EmbeddedServer(home)
    Database(server.url()).close()
    server.stop()
    return home


@pytest.fixture
def home(template, tmp_path):
    yield copy(template, tmp_path / "home")
    for each in tmp_path.iterdir():
        EmbeddedServer(each).stop()


def copy(home, target):
    subprocess.run(["cp", "-a", home, target], check=True)
    return target


def opened(home, notice=lambda message: None):
    server = EmbeddedServer(home, notice)
    server.url()
    return closing(Database(DatabaseAddress(server)))


def setting(database, name):
    return database.rows(b"SELECT current_setting(%s) AS value", [name])[0]["value"]


def test_of_all_who_use_a_killed_server_one_starts_it_again(home):
    notices = []
    with ExitStack() as stack, ThreadPoolExecutor(3) as threads:
        users = [stack.enter_context(opened(home, notices.append)) for _ in range(3)]

        def backend(database):
            with database.transaction() as cursor:
                return cursor.execute("SELECT pg_backend_pid() AS pid").fetchone()["pid"]

        before = list(map(backend, users))
        frozen = stack.enter_context(users[0].address.connect())
        orphan = psutil.Process(frozen.info.backend_pid)
        orphan.suspend()  # Like a busy one, it keeps the shared memory.
        doomed = [psutil.Process(pid) for pid in before]
        postmaster(home).kill()
        eventually(lambda: not any(map(is_running, doomed)))
        assert not set(threads.map(backend, users)) & set(before)
    assert not is_running(orphan)
    assert notices.count("the database had died, and was started again") == 1


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_server_is_not_revived_against_its_owner_or_out_of_nothing(home):
    notices = []
    with opened(home, notices.append) as database:
        server = database.address.server
        server.stop()
        for _ in range(2):
            with pytest.raises(StoppedByOwner):
                server.revive()
        server.outwaits_stop = False
        with pytest.raises(StoppedByOwner), database.datastore.get_connection() as connection:
            connection.execute("SELECT 1")
        server.lift_stop()
        assert setting(database, "jit") == "off"
    assert notices == ["the database was stopped; any other command starts it again"]
    server.stop()
    with (home / "postgres/postgresql.conf").open("a") as settings:
        settings.write("no_such_setting = 1\n")
    with pytest.raises(CannotStart, match="no_such_setting"):
        server.lift_stop()
    with pytest.raises(CannotStart, match="no_such_setting"):
        server.revive()
    shutil.rmtree(home)
    with pytest.raises(CannotStart, match="moved or deleted"):
        server.revive()
    assert not home.exists()


def test_a_moved_home_keeps_its_server_and_a_copy_gets_its_own(home):
    url, original = EmbeddedServer(home).url(), postmaster(home)
    moved = home.rename(home.with_name("moved"))
    assert EmbeddedServer(moved).url() == url
    copy(moved, home)  # Even at the path where that server was started.
    assert not EmbeddedServer(home).stop()
    assert EmbeddedServer(home).url() != url
    assert postmaster(home) != original
    assert EmbeddedServer(home).stop()
    assert (EmbeddedServer(moved).url(), postmaster(moved)) == (url, original)
    assert EmbeddedServer(moved).stop()
    assert not is_running(original)


def test_pg_variables_do_not_reach_the_embedded_database(home, monkeypatch):
    def settings():
        with opened(home) as database:
            names = ("DateStyle", "TimeZone", "geqo", "work_mem", "client_encoding")
            return [setting(database, name) for name in names]

    usual = settings()
    options = pq.Conninfo.get_defaults()
    names = [option.envvar.decode() for option in options if option.envvar]
    nonsense = dict.fromkeys([*names, "PGDATESTYLE", "PGTZ", "PGGEQO", "PGDATA"], "nonsense")
    (services := home / "services").write_text("[mine]\noptions=-cwork_mem=99kB\nhostaddr=none\n")
    valid = {"PGSERVICE": "mine", "PGSERVICEFILE": str(services), "PGREQUIRESSL": "1"}
    valid |= {"PGDATESTYLE": "German", "PGTZ": "XYZ-9", "PGGEQO": "off"}
    for variables in (valid, nonsense):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            assert settings() == usual
            with opened(home) as database:
                back_up(database.address, home / "backup")
            inherited = subprocess.check_output(["env"], text=True).splitlines()
            assert {f"{name}={value}" for name, value in variables.items()} <= set(inherited)


def test_pg_variables_apply_to_another_database_but_cannot_spoil_reading(database_url, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=99kB -c IntervalStyle=iso_8601")
    monkeypatch.setenv("PGDATESTYLE", "German")
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with closing(Database(database_url)) as database:
        assert setting(database, "work_mem") == "99kB"
        query = "SELECT '2020-02-03Z'::timestamptz AS at, '1 day'::interval AS span, '我' AS text"
        assert database.rows(query.encode()) == [
            {"at": datetime(2020, 2, 3, tzinfo=UTC), "span": timedelta(1), "text": "我"}
        ]
    monkeypatch.setenv("PGTZ", "Nowhere/Land")
    with pytest.raises(Unavailable, match=r"Nowhere/Land.*PGTZ"):
        Database(database_url)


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


def test_a_runner_revives_a_killed_server_and_yields_to_a_stop(fresh, home):
    fresh.env["TOEDAC_HOME"] = str(home)
    killing = f"kill -9 $(head -1 {home}/postgres/postmaster.pid); sleep 0.7; echo a >> ran"
    fresh.task(killing, "touch begun; until test -e go; do sleep 0.05; done", "echo c >> ran")
    runner = fresh.start("run", "task.json")
    eventually(lambda: fresh.exists("begun"))
    EmbeddedServer(home).stop()
    said = finish(runner, 5).stderr
    assert "was started again" in said and "stopped with `toedac db stop`" in said
    fresh.write("go")
    assert attempts(fresh.json("resume")) == [1, 2, 1]
    assert fresh.lines("ran") == ["a", "c"]


def test_work_that_ends_while_the_database_is_away_keeps_its_result():
    over = []

    def commit():
        over.append(True)
        raise Unavailable("away")

    watch = Watch(SimpleNamespace(commit=commit))
    assert watch.until(lambda seconds: bool(over))
    with pytest.raises(Unavailable):
        watch.until(lambda seconds: False)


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
