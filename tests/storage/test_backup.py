import stat
import subprocess
from hashlib import sha256

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from harness import ROOT, Project, attempts, eventually, finish
from toedac.storage.address import DatabaseAddress
from toedac.storage.backup.clients import dump_command
from toedac.storage.backup.label import find_label
from toedac.storage.embedded.binaries import bundled_client
from toedac.storage.migrations import latest_migration

pytestmark = pytest.mark.slow
FIXED = {"run": "cat ok", "fixes": [{"run": "touch ok"}]}
OURS = "schemaname NOT IN ('pg_catalog', 'information_schema')"


@pytest.fixture
def other(project, other_database):
    """The same workspace, on a second database that is empty."""
    return Project(project.folder, **project.env | {"TOEDAC_DATABASE_URL": other_database})


def everything(project):
    """Every row of every table, and what is built on the tables."""
    tables = project.sql(f"SELECT schemaname || '.' || tablename FROM pg_tables WHERE {OURS}")
    rows = project.sql(" UNION ALL ".join(f"SELECT '{n}', t::text FROM {n} t" for (n,) in tables))
    found = {name: sorted(row for table, row in rows if table == name) for (name,) in tables}
    return found | {
        "indexes": sorted(project.sql(f"SELECT indexdef FROM pg_indexes WHERE {OURS}")),
        "triggers": sorted(project.sql("SELECT tgname FROM pg_trigger WHERE NOT tgisinternal")),
    }


def relabel(path, archive=lambda content: content, **changes):
    with path.open("rb") as file:
        label, size = find_label(file)
    content = archive(path.read_bytes()[:size])
    changes["sha256"] = sha256(content).hexdigest()
    path.write_bytes(content + label.model_copy(update=changes).encode())


def test_everything_comes_back_and_work_goes_on(project, other):
    odd = r"printf 'COPY x FROM stdin;\n\\.\n\\restrict \0\377\n'"
    done = project.run(odd, "echo private words", FIXED, goal="报告\n\\.\n\t'")
    [purged] = [e for e in project.json("evidence", done["id"]) if e["size"] == 14]
    project.toedac("evidence", done["id"], purged["hash"], "--purge")
    waiting = project.run("echo a >> ran", {"run": "echo b >> ran", "approval": True}, code=3)
    project.toedac("token", "add", "reader", "--role", "viewer")
    queued = project.json("submit", project.task("echo queued >> ran"), "--queue", "later")
    project.toedac("submit", project.task("true"))
    project.toedac("worker", "--until-idle")
    recalled = project.json("recall", "--error", "cat: ok: No such file or directory")
    project.sql(
        "INSERT INTO toedac.experience_vectors VALUES ('m', 1, 'error', '[0.1,0.2,0.3]')",
        "SELECT toedac.index_vectors('m')",
    )
    told = project.json("db", "backup", "all.backup")
    assert stat.S_IMODE((project.folder / "all.backup").stat().st_mode) == 0o600

    other.toedac("list")  # A database that has been set up will do.
    assert other.json("db", "restore", "all.backup")["events"] == told["events"]
    stored = everything(project)
    assert everything(other) == stored
    for table in ("events", "blobs", "tombstones", "tokens", "experience_records", "queued"):
        assert stored[f"toedac.{table}"]
    assert recalled["matches"]
    assert other.json("recall", "--error", "cat: ok: No such file or directory") == recalled
    for arguments in (("verify", waiting["id"]), ("show", done["id"], "--at", 9)):
        assert other.json(*arguments) == project.json(*arguments)

    other.answer(waiting, "--approve")
    assert other.resume(waiting)["status"] == "completed"
    other.toedac("worker", "--queue", "later", "--until-idle")
    assert other.json("show", queued["id"])["status"] == "completed"
    assert project.lines("ran") == ["a", "b", "queued"]
    assert other.run("true")["status"] == "completed"
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        other.sql("DELETE FROM toedac.events")


def test_a_backup_taken_while_a_task_runs_resumes_in_a_new_home(project, tmp_path):
    steps = [{"id": f"s{n}", "run": "test -e go || sleep 0.3"} for n in range(150)]
    runner = project.start("run", project.task("touch begun", *steps))
    eventually(lambda: project.exists("begun"))
    project.toedac("db", "backup", "busy.backup")
    assert runner.poll() is None
    runner.terminate()
    finish(runner, None)

    home = {"TOEDAC_HOME": str(tmp_path / "new home"), "TOEDAC_DATABASE_URL": ""}
    fresh = Project(project.folder, **project.env | home)
    try:
        fresh.toedac("db", "restore", "busy.backup")
        then = fresh.json("show", fresh.latest()["id"])
        assert then["status"] == "running"
        stored = project.json("timeline", then["id"])[: then["version"]]
        assert fresh.json("timeline", then["id"]) == stored
        fresh.write("go")
        report = fresh.resume(then)
        assert sum(attempts(report)) in (151, 152)
        fresh.toedac("verify", report["id"])
        assert fresh.json("db", "backup", "again.backup")["events"] > report["version"]
    finally:
        fresh.toedac("db", "stop")


def test_a_file_that_cannot_be_restored_is_refused_with_its_cause(project, other):
    project.run("seq 20000")
    project.toedac("db", "backup", "good")
    good = (project.folder / "good").read_bytes()
    other.toedac("token", "add", "mine", "--role", "viewer")
    before = everything(other)

    def refusal(content, **changes):
        path = project.write("bad", content)
        if changes:
            relabel(path, **changes)
        message = other.toedac("db", "restore", "bad", code=2).stderr
        assert everything(other) == before
        return message

    middle = len(good) // 2
    assert "is empty" in refusal(b"")
    assert "not a backup" in refusal(b"target: {goal: g}")
    for size in (3, middle, len(good) - 5):
        assert "cut short" in refusal(good[:size])
    assert "checksum" in refusal(good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :])
    dump = [bundled_client("pg_dump"), "-Fc", project.env["TOEDAC_DATABASE_URL"]]
    assert "did not write" in refusal(subprocess.check_output(dump))
    assert "newer release" in refusal(good, format=2)
    assert "newer release" in refusal(good, migration=latest_migration() + 1)
    # This one fails only when most of it has been loaded.
    assert "cannot read bad" in refusal(good, archive=lambda content: content[:-2000])
    project.sql("""SELECT toedac.append('{x}', '{1}', '{task.dreamt}',
        ARRAY['{"schema_version": 1}'::bytea], '{}', '{}')""")
    project.toedac("db", "backup", "good")
    assert '"task.dreamt"' in refusal((project.folder / "good").read_bytes())
    assert "No such file" in other.toedac("db", "restore", "absent", code=2).stderr
    assert "not a regular file" in other.toedac("db", "restore", ".", code=2).stderr


def test_nothing_of_value_is_replaced(project, other):
    project.run("true")
    project.toedac("db", "backup", "good")
    before = everything(project)
    assert "needs one with none" in project.toedac("db", "restore", "good", code=2).stderr
    assert everything(project) == before

    assert "not replaced" in other.toedac("db", "backup", "good", code=2).stderr
    assert "not a backup" in project.toedac("db", "backup", "task.json", code=2).stderr
    assert "not a regular file" in project.toedac("db", "backup", ".", code=2).stderr
    assert "No such file" in project.toedac("db", "backup", "absent/file", code=2).stderr
    other.sql("CREATE VIEW public.mine AS SELECT id FROM toedac.v_tasks")
    other.sql("CREATE TABLE public.typed (event toedac.stored_event_text)")
    assert "these use: mine, typed" in other.toedac("db", "restore", "good", code=2).stderr
    assert sorted(path.name for path in project.folder.iterdir()) == ["good", "task.json"]


def test_an_older_backup_is_migrated(project, other):
    report = project.run("true")
    kept = ("migrations", "events", "blobs")
    project.sql(
        "ALTER SCHEMA toedac RENAME TO later; CREATE SCHEMA toedac",
        (ROOT / "storage/migrations/0001_log.sql").read_text(),
        "CREATE TABLE toedac.migrations (LIKE later.migrations INCLUDING ALL)",
        *(f"INSERT INTO toedac.{table} SELECT * FROM later.{table}" for table in kept),
        "DELETE FROM toedac.migrations WHERE number > 1",
    )
    project.toedac("db", "backup", "old")
    assert project.sql("SELECT max(number) FROM toedac.migrations") == [(1,)]
    other.toedac("db", "restore", "old")
    assert other.sql("SELECT max(number) FROM toedac.migrations") == [(latest_migration(),)]
    assert other.json("show", report["id"]) == report


def test_pgvector_may_be_in_another_schema(project, other):
    if other.sql("SHOW is_superuser") != [("on",)]:
        pytest.skip("only a superuser can add pgvector")
    report = project.run(FIXED)
    project.toedac("db", "backup", "good")
    [(name,)] = other.sql("SELECT current_database()")
    other.sql(
        "DROP EXTENSION IF EXISTS vector",
        "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions",
        f"ALTER DATABASE {name} SET search_path = public, extensions",
    )
    other.toedac("db", "restore", "good")
    assert other.json("recall", "--target", report["goal"])["matches"][0]["fix"] == "touch ok"


def test_a_password_stays_off_the_command_line(database_url):
    password = conninfo_to_dict(database_url).get("password", "hunter2")
    url = make_conninfo(database_url, password=password, sslpassword="hunter3")
    with psycopg.connect(url) as connection:
        command, environment = dump_command(connection, DatabaseAddress(url))
    assert not any(secret in " ".join(command) for secret in (password, "hunter3"))
    assert environment["PGPASSWORD"] == password
