import os
import random
import shutil
import subprocess
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from toedac.domain.checkpoint import Checkpoint, CheckpointLimits, blind_spots
from toedac.engine.session import watch
from toedac.execution import workspace
from toedac.execution.secrets.vault import Vault
from toedac.execution.waiting import Interrupted
from toedac.execution.workspace import checkpoints, filecache, listing
from toedac.execution.workspace.hashing import hash_of
from toedac.storage.blobs import digest
from toedac.storage.database import Database
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log
from toedac.storage.queries import SQL

TOKEN = "ghp_" + "a1B2" * 9
NAMES = {"a", "src/b", "tests/c"}


class Runs:
    """Each ``take`` is a new session's, and notes the files that it reads."""

    def __init__(self, place, log, monkeypatch):
        self.home, self.folder, self.log = place / "home", place / "work", log
        self.home.mkdir()
        for name in NAMES:
            self.write(name, f"text of {name}")
        for module in (workspace, listing):
            monkeypatch.setattr(module, "SETTLED_NS", -(10**9))
        monkeypatch.setattr(filecache, "_WORTH_SAVING", 0)
        monkeypatch.setattr(
            workspace, "hash_of", lambda file, *rest: hash_of(self._reading(file), *rest)
        )

    def write(self, name, text):
        time.sleep(0.012)  # Longer than a tick of the file system's clock.
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def session(self, protect=(), **secrets):
        self.vault = Vault(list(secrets), secrets)
        walker = workspace.Workspace(self.folder, self.home, self.vault)
        walker.cache = filecache.LastingFileCache(self.home, self.folder, self.vault, "")
        walker.guard(protect, (), ())
        return walker

    def take(self, walker=None):
        walker, self.read, self.said = walker or self.session(), set(), []
        shell = SimpleNamespace(
            vault=self.vault, folder=self.folder, open=lambda file: self._reading(file).open("rb")
        )
        taker = checkpoints.Checkpointer(self.log.blobs, self.said.append)
        taken = taker.take(walker, walker.walk(), shell, CheckpointLimits())
        root = taker.store_parts(taken, walker.cache)
        with self.log.blobs.writing() as write:
            write(digest(root), root)
        assert not self.log.blobs.unsound(set(taken.contents.values()))
        return taken

    @property
    def kept(self):
        return list((self.home / filecache.FOLDER).iterdir())

    def _reading(self, file):
        self.read.add(str(file.relative_to(self.folder)))
        return file


@pytest.fixture
def runs(tmp_path, log, monkeypatch):
    return Runs(tmp_path, log, monkeypatch)


def test_a_later_run_reads_and_asks_about_only_what_has_changed(runs, monkeypatch):
    first = runs.take()
    assert runs.read == NAMES and runs.take() == first and not runs.read
    before = (runs.folder / "a").stat()
    runs.write("a", "TEXT OF a")
    os.utime(runs.folder / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    runs.write("src/new", "new")
    (runs.folder / "tests/c").unlink()
    asked, sizes = [], runs.log.blobs.sizes
    monkeypatch.setattr(runs.log.blobs, "sizes", lambda keys: asked.extend(keys) or sizes(keys))
    later = runs.take()
    assert runs.read == {"a", "src/new"} and first.files["src/b"] not in asked
    assert later.files == {
        n: digest((runs.folder / n).read_bytes()) for n in ("a", "src/b", "src/new")
    }


def test_what_was_written_just_now_is_not_known_by_its_stamp(runs, monkeypatch):
    for module in (workspace, listing):
        monkeypatch.setattr(module, "SETTLED_NS", 10**12)
    walker = runs.session()
    runs.take(walker)
    for session in (walker, runs.session()):
        runs.take(session)
        assert runs.read == NAMES and not session.cache.contents


def test_the_cache_has_no_say_on_protected_files(runs):
    first = runs.take()
    runs.write("tests/c", "weakened")
    runs.write("tests/conftest.py", "")
    forger = runs.session()
    runs.take(forger)
    forger.cache.files.manifest["tests/c"] = first.files["tests/c"]
    for _, _, files, _, _ in forger.cache.contents.values():
        files[:] = [path for path in files if "conftest" not in path]
    forger.cache.save(first, digest(first.encode()))
    assert runs.session().manifest() == first.files
    honest = runs.take(runs.session(["tests/"])).files
    assert honest["tests/c"] == digest(b"weakened") and "tests/conftest.py" in honest


def test_secrets_are_sought_anew_when_they_are_others_and_never_reach_the_cache(runs):
    runs.write(f"logs/{TOKEN}", "")
    runs.write("token", TOKEN)
    first = runs.take()
    assert first.left_out["token"] == "secret" and "a" in first.contents
    assert runs.take() == first and runs.read == {f"logs/{TOKEN}"}
    assert runs.take(runs.session(PASSWORD="text of a")).left_out["a"] == "secret"
    for file in runs.kept:
        assert TOKEN.encode() not in file.read_bytes() and b"text of" not in file.read_bytes()


def test_nothing_counts_as_stored_that_was_erased_or_is_in_another_database(runs, other_database):
    key, own = runs.take().files["a"], runs.log
    runs.log = Log(database := Database(other_database))
    assert runs.take().contents.keys() == NAMES
    database.close()
    runs.log = own
    own.database.rows(SQL["add_tombstone"], [key, datetime.now(UTC), "me", "", True])
    assert runs.take().left_out == {"a": "purged"} and not runs.read


def test_a_damaged_cache_costs_only_time_and_none_outlasts_its_workspace(runs):
    first = runs.take()
    [file] = runs.kept
    whole, hashed = file.read_bytes(), first.files["a"].encode()
    for damaged in (b"", whole[:-9], whole.replace(hashed, hashed[::-1])):
        file.write_bytes(damaged)
        assert runs.take() == first and runs.read == NAMES
    runs.folder = runs.folder.rename(runs.folder.with_name("moved"))
    assert runs.take() == first and len(runs.kept) == 1 and runs.kept != [file]
    shutil.rmtree(file.parent)
    file.parent.touch()
    assert runs.take() == first


def test_a_folder_that_cannot_be_listed_is_named_and_not_vouched_for(runs, monkeypatch):
    first, scandir = runs.take(), os.scandir

    def refusing(place):
        if str(place).endswith("/src/"):
            raise PermissionError
        return scandir(place)

    monkeypatch.setattr(os, "scandir", refusing)
    runs.write("src/hidden", "")
    taken = runs.take()
    assert runs.said == ["checkpoints leave out src (unreadable)"] and "src" not in taken.folders
    assert blind_spots(first, taken) == {"src/b": "unreadable"}
    assert blind_spots(taken, first) == {"src/b": "its folder was unreadable"}


def test_a_manifest_that_the_first_release_cut_short_vouches_for_no_other_file():
    files = dict.fromkeys(map(str, range(50_000)), "special")
    then = read_checkpoint(lambda key: Checkpoint(files=files).encode(), "")
    now = Checkpoint(files=files | {"src/main.py": "0" * 64})
    assert list(blind_spots(then, now)) == ["src/main.py"] and not blind_spots(now, now)


def test_walks_end_soon_after_a_signal_to_the_parent(runs, monkeypatch):
    monkeypatch.setattr(watch, "_LOOKING_SECONDS", 1e-9)
    parent, walker = watch.Watch(None), runs.session()
    walker.heed = watch.Watch(None, parent).heed_in_walks
    runs.take(walker)
    parent.interrupt()
    with pytest.raises(Interrupted):
        for _ in range(20):
            walker.walk()


def test_what_was_pruned_since_is_stored_again(runs):
    first = runs.take()
    pruned = b"INSERT INTO toedac.pruned VALUES (%s, now(), 'me', true) RETURNING hash"
    runs.log.database.rows(pruned, [first.files["a"]])
    runs.log.database.rows(b"UPDATE toedac.pruning SET batches = batches + 1 RETURNING batches")
    assert runs.take() == first and runs.read == {"a"}


def test_after_any_changes_the_cache_gives_what_a_fresh_look_gives(runs):
    dice, names = random.Random(3), ["a", "b", "a/b", "b/a", "a/b/c", "x.log", "b/venv"]
    moves = ["echo $$ >> P", "mkdir -p P", "rm -rf P", "mv P Q", "ln -s Q P", "chmod 750 P"]
    moves += ["echo P > .gitignore", "git init -q; git add -f P", "rm -rf .git"]
    for _ in range(25):
        script = "; ".join(
            move.replace("P", dice.choice(names)).replace("Q", dice.choice(names))
            for move in dice.choices(moves, k=3)
        )
        subprocess.run(["sh", "-c", f"sleep 0.012; {script}"], cwd=runs.folder, capture_output=True)
        fresh = workspace.Workspace(runs.folder, runs.home, Vault((), {}))
        assert runs.take() == runs.take(fresh), script
