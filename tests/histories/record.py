"""Record the release in pyproject.toml, in the folder of that name. It needs bubblewrap.

    .venv/bin/python tests/histories/record.py

Run it last before a release, and raise the version straight after: a released folder never changes.
"""

import getpass
import json
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))


import promises
from enclosure import WORK, Enclosure
from harness import ROOT, Project
from recording import HERE, answers, leaves, load, replays, stored_events, write_lines
from scenes import SCENES
from toedac.domain.events import EVENTS
from toedac.storage.database import Database
from toedac.storage.embedded import EmbeddedServer
from toedac.storage.embedded.binaries import bundled_client
from toedac.storage.log import Log


def main():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name, release)
        (folder / "events").mkdir(parents=True)
        (folder / "blobs").mkdir()
        endings = play(scratch / "enclosure", folder)
        server = EmbeddedServer(scratch / "home")
        try:
            url = server.url()
            environment = {"TOEDAC_HOME": str(scratch / "home"), "TOEDAC_DATABASE_URL": url}
            project = Project(scratch / "work", TOEDAC_EMBEDDING_MODEL="none", **environment)
            project.toedac("db", "restore", folder / "backup")
            write_stored(project, endings, folder)
            project.sql("DROP SCHEMA toedac CASCADE")
            load(folder, url)
            write_expected(project, folder)
        finally:
            server.stop()
        require_neutral(folder)
        events = stored_events(folder)
        if missing := EVENTS.keys() - {json.loads(event)["type"] for event in events}:
            sys.exit(f"no scene in scenes.py produces {', '.join(sorted(missing))}")
        shutil.rmtree(HERE / release, ignore_errors=True)
        shutil.copytree(folder, HERE / release, copy_function=shutil.copyfile)
    print(f"Recorded {len(events)} events of {len(EVENTS)} types in {HERE / release}.")


def play(scratch, folder):
    """Returns the number of events in the log after each scene."""
    endings = {}
    with Enclosure(scratch) as place:
        for scene in SCENES:
            began = time.monotonic()
            place.sh(f"find {WORK} -mindepth 1 -delete")
            scene(place)
            endings[scene.__name__] = place.json("db", "backup", "backup")["events"]
            print(f"{scene.__name__}: {time.monotonic() - began:.0f} s", flush=True)
        for name in ("backup", "export"):
            shutil.move(place.folder / name, folder / name)
    return endings


def write_stored(project, endings, folder):
    rows, start = project.sql("SELECT state FROM toedac.events ORDER BY notification_id"), 0
    for number, (name, end) in enumerate(endings.items(), 1):
        content = b"".join(state + b"\n" for (state,) in rows[start:end])
        (folder / "events" / f"{number:02}-{name}.jsonl").write_bytes(content)
        start = end
    for key, content in project.sql("SELECT hash, content FROM toedac.blobs"):
        (folder / "blobs" / key).write_bytes(content)
    for table in ("tombstones", "pruned"):
        rows = project.sql("SET timezone = 'UTC'", f"SELECT to_json(t) FROM toedac.{table} t")
        write_lines(folder / f"{table}.jsonl", (row for (row,) in rows))


def write_expected(project, folder):
    project.toedac("rebuild")
    said = answers(project)
    write_lines(folder / "answers.jsonl", ([name, row] for name in said for row in said[name]))
    with closing(Database(project.env["TOEDAC_DATABASE_URL"])) as database:
        write_lines(folder / "replays.jsonl", differences(replays(Log(database))))
    write_lines(folder / "schemas.jsonl", promises.event_schemas().items())
    write_lines(folder / "migrations.jsonl", promises.migrations().items())
    (folder / "surface.txt").write_text("".join(f"{name}\n" for name in promises.surface(project)))


def differences(reports):
    """Each report as what was set and what went since the version before."""
    before = {}
    for task, version, report in reports:
        before, now = before if version > 1 else {}, leaves(report)
        changed = {
            path: value for path, value in now.items() if (path, value) not in before.items()
        }
        yield {
            "task": task,
            "version": version,
            "set": changed,
            "gone": sorted(before.keys() - now),
        }
        before = now


def require_neutral(folder):
    """A hash chain cannot be edited afterwards, so nothing of this machine may be in it."""
    places = {ROOT, sys.prefix, sys.base_prefix, Path.home(), folder.parent} - {Path("/"), "/usr"}
    names = {f'"{getpass.getuser()}"', f"{socket.gethostname()}/"} - {'"user"', "example/"}
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    unpack = [bundled_client("pg_restore"), "--file=-", folder / "backup"]
    contents[folder / "backup"] = subprocess.check_output(unpack)
    for path, content in contents.items():
        for word in map(str, places | names):
            if word.encode() in content:
                sys.exit(f"{path.relative_to(folder)} holds {word}")


if __name__ == "__main__":
    main()
