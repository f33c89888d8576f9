"""Each disk is a small tmpfs, which really fills up."""

import pytest

from enclosure import SPOOL, Enclosure
from harness import attempts, needs_sandbox

pytestmark = [pytest.mark.slow, needs_sandbox]
DISK, TARGETS = "/tmp/disk", "/tmp/targets"


def fill(disk, leaving=0):
    script = f"head -c 500M /dev/zero > {disk}/filler 2> /dev/null; true"
    return f"{script}; truncate -s -{leaving} {disk}/filler" if leaving else script


@pytest.fixture(scope="module")
def enclosure(tmp_path_factory):
    disks = {DISK: 130, TARGETS: 1, SPOOL: 2}
    with Enclosure(tmp_path_factory.mktemp("disks"), disks) as enclosure:
        enclosure.env["TOEDAC_HOME"] = f"{DISK}/home"
        yield enclosure


@pytest.fixture
def small(enclosure):
    yield enclosure
    enclosure.sh(f"rm -rf {DISK}/filler {SPOOL}/filler {TARGETS}/* *")


def refused(small, disk, *arguments):
    message = small.toedac(*arguments, code=5).stderr
    assert f"the disk at {disk} is full" in message
    assert "free some space there" in message
    return message


def finishes(small, actions):
    report = small.json("resume")
    assert (report["status"], attempts(report)) == ("completed", [1] * len(actions))
    assert small.lines("ran") == actions
    small.toedac("verify", report["id"])
    return report


def printed(small, report, action):
    [end] = [e for e in small.events(report, "act.finished") if e["key"]["action"] == action]
    return small.toedac("evidence", report["id"], end["log"]).raw


@pytest.mark.parametrize("room", [0, "20M"])
def test_a_first_start_leaves_nothing_behind(small, room):
    small.toedac("db", "stop")
    small.sh(f"rm -rf {DISK}/home; {fill(DISK, room)}")
    refused(small, DISK, "list")
    assert small.sh(f"find {DISK}/home -type f -size +0").stdout == ""
    small.sh(f"rm {DISK}/filler")
    assert small.json("list") == []


def test_a_result_that_the_tables_cannot_take_is_not_lost(small):
    noisy = f"echo b >> ran; echo N=7 > $TOEDAC_OUTPUT; seq 100000; {fill(DISK)}"
    task = small.task(
        "echo a >> ran", {"run": noisy, "outputs": ["N"], "once": True}, "echo $N >> ran"
    )
    assert "could not extend file" in refused(small, DISK, "run", task)
    small.toedac("db", "backup", "/tmp/last-resort")
    small.sh(f"rm {DISK}/filler")
    report = finishes(small, ["a", "b", "7"])
    assert printed(small, report, "b").split() == [b"%d" % n for n in range(1, 100_001)]


def test_the_server_panics_over_its_wal_and_comes_back(small):
    # Switching to a WAL file that does not exist yet makes the next commit create it.
    small.write(
        "switch.py",
        """
        import sys, psycopg
        with psycopg.connect(sys.argv[1], autocommit=True) as db:
            [(last,)] = db.execute("SELECT max(name) FROM pg_ls_waldir()")
            while db.execute("SELECT pg_walfile_name(pg_switch_wal() - 1)").fetchone()[0] < last:
                db.execute("SELECT pg_logical_emit_message(true, '', '')")
        """,
    )
    url = small.toedac("db", "url").stdout.strip()
    breaking = f"echo b >> ran; {fill(DISK, '2M')}; python switch.py '{url}'"
    refused(small, DISK, "run", small.task("echo a >> ran", breaking, "echo c >> ran"))
    log = small.sh(f"cat {DISK}/home/postgres/server.log").stdout
    assert 'PANIC:  could not write to file "pg_wal/' in log
    refused(small, DISK, "resume")
    small.sh(f"rm {DISK}/filler")
    finishes(small, ["a", "b", "c"])


def test_a_stopped_server_cannot_start_until_there_is_room(small):
    report = small.run("true")
    small.toedac("db", "stop")
    small.sh(fill(DISK))
    refused(small, DISK, "list")
    small.sh(f"rm {DISK}/filler")
    assert small.json("show", report["id"]) == report


@pytest.mark.parametrize("lines", [1000, 400_000])
def test_output_survives_a_full_spool_and_nothing_further_starts(small, lines):
    noisy = f"echo a >> ran; echo first; {fill(SPOOL)}; seq {lines}"
    assert "output of commands" in refused(small, SPOOL, "run", small.task(noisy, "echo b >> ran"))
    assert small.lines("ran") == ["a"]
    small.sh(f"rm {SPOOL}/filler")
    output = printed(small, finishes(small, ["a", "b"]), "a")
    assert output.startswith(b"first\n" + b"".join(b"%d\n" % n for n in range(1, 1001)))
    assert output.endswith(b"".join(b"%d\n" % n for n in range(lines - 999, lines + 1)))


def test_a_backup_an_export_and_a_fork_leave_their_target_as_it_was(small):
    small.toedac("db", "backup", f"{TARGETS}/backup")
    listing = f"cd {TARGETS}; ls -A; sha256sum backup"
    before = small.sh(listing).stdout
    report = small.run("for n in 1 2 3 4; do head -c 400K /dev/urandom > noise$n; done")
    for arguments in (
        ("db", "backup", f"{TARGETS}/backup"),
        ("export", report["id"], f"{TARGETS}/export"),
        ("fork", report["id"], "--at", report["version"] - 1, "--into", f"{TARGETS}/fork"),
    ):
        refused(small, TARGETS, *arguments)
        assert small.sh(listing).stdout == before
    small.sh(fill(TARGETS))
    refused(small, TARGETS, "init", TARGETS)
    small.toedac("experience", "add", "--target", "t", "--error", "no such file", "--fix", "f")
    refused(small, TARGETS, "experience", "export", f"{TARGETS}/backup")
    small.sh(f"rm {TARGETS}/filler")
    assert small.sh(listing).stdout == before


def test_a_restore_that_does_not_fit_can_be_repeated(small):
    report = small.run("for n in 1 2 3 4; do head -c 900K /dev/urandom > noise$n; done")
    small.toedac("db", "backup", "/tmp/backup")
    small.toedac("db", "stop")
    small.sh(f"rm -r {DISK}/home")
    small.toedac("list")
    small.sh(fill(DISK, "2M"))
    refused(small, DISK, "db", "restore", "/tmp/backup")
    small.sh(f"rm {DISK}/filler")
    assert small.json("list") == []
    small.toedac("db", "restore", "/tmp/backup")
    assert small.json("show", report["id"]) == report
