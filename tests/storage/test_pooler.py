import os
import shutil
import subprocess
from contextlib import closing
from tempfile import NamedTemporaryFile

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from harness import eventually, finish, free_port
from toedac.experience.search.queries import spelt
from toedac.storage.database import Database

pytestmark = pytest.mark.slow
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
SETTINGS = """
[databases]
shared = {target}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = {mode}
default_pool_size = {size}
server_round_robin = 1
"""


@pytest.fixture(params=["session", "transaction"])
def pooled(request, database_url):
    if PGBOUNCER is None:
        pytest.skip("PgBouncer is not installed")
    target = " ".join(f"{key}={value}" for key, value in conninfo_to_dict(database_url).items())
    port, size = free_port(), 40 if request.param == "session" else 8
    url = f"postgresql://anyone@127.0.0.1:{port}/shared"
    with NamedTemporaryFile("w") as file:
        file.write(SETTINGS.format(target=target, port=port, mode=request.param, size=size))
        file.flush()
        account = {}
        if os.geteuid() == 0:  # It refuses to run as root, and must reach the server's socket.
            host = conninfo_to_dict(database_url)["host"]
            account["user"] = os.stat(host).st_uid if host.startswith("/") else "nobody"  # noqa: PTH116
            shutil.chown(file.name, account["user"])
        with subprocess.Popen([PGBOUNCER, "--quiet", file.name], **account) as pooler:
            eventually(lambda: psycopg.pq.PGconn.ping(url.encode()) == psycopg.pq.Ping.OK)
            yield url
            pooler.terminate()


def test_workers_and_commands_work_behind_pgbouncer(project, pooled):
    project.env["TOEDAC_DATABASE_URL"] = pooled
    plan = [{"run": "cat $TOEDAC_TASK", "fixes": [{"run": "touch $TOEDAC_TASK"}]}]
    project.task(*plan, {"run": "echo x >> ran", "approval": True})
    tasks = [project.json("submit", "task.json") for _ in range(3)]
    following = project.start("timeline", "--follow", tasks[0]["id"])
    workers = [project.start("worker", "--concurrency=2") for _ in range(2)]
    assert "needs your approval" in finish(following).stdout
    for request in eventually(lambda: len(inbox := project.json("inbox")) == 3 and inbox):
        project.toedac("answer", request["id"], "--approve")
    eventually(lambda: {task["status"] for task in project.json("list")} == {"completed"})
    for worker in workers:
        worker.terminate()
        result = finish(worker)
        assert "unavailable" not in result.stdout + result.stderr
    assert project.lines("ran") == ["x"] * 3
    project.toedac("rebuild")
    assert project.json("recall", "--error", "cat: x: No such file or directory")["matches"]

    # The limit that keeps a frozen client from blocking others holds, and leaks to nobody.
    setting = "SHOW idle_in_transaction_session_timeout"
    with closing(Database(pooled)) as database, database.transaction() as cursor:
        assert list(cursor.execute(setting).fetchone().values()) == ["20s"]
    assert project.sql(setting) == [("0",)]


@pytest.mark.parametrize("pooled", ["transaction"], indirect=True)
def test_a_search_by_vector_gets_as_many_as_it_asks_for(pooled):
    nearest = spelt("nearest", model="m", kind="target", dimensions=3, depth=100)
    query, wanted = b"SELECT 0 WHERE false\n" + nearest, {"target": "[1, 0, 0]"}
    with closing(Database(pooled)) as database:
        database.rows(
            b"INSERT INTO toedac.experience_vectors SELECT 'm', n, 'target', "
            b"l2_normalize(ARRAY[sin(n), cos(n), sin(7 * n)]::vector) "
            b"FROM generate_series(1, 3000) n"
        )
        database.rows(b"SELECT toedac.index_vectors('m')")
        database.rows(b"ANALYZE toedac.experience_vectors")
        assert "hnsw_target_m" in str(database.rows(b"EXPLAIN " + query, wanted))
        assert [len(database.rows(query, wanted)) for _ in range(10)] == [100] * 10
        assert database.rows(b"SHOW hnsw.ef_search") == [{"hnsw.ef_search": "40"}]
