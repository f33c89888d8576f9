"""One release's recording: loading it as it was stored, and what this release makes of it."""

import json
from pathlib import Path

import psycopg

from toedac.domain.events import TaskCreated
from toedac.projections.family import descendants
from toedac.projections.report import report
from toedac.storage.database import Database
from toedac.storage.log import advance

HERE = Path(__file__).parent
RECORDINGS = sorted(
    (folder for folder in HERE.iterdir() if (folder / "events").is_dir()),
    key=lambda folder: [int(part) for part in folder.name.split(".")],
)
_COMMANDS = (["list"], ["threads"], ["inbox"], ["experience", "list"], ["strategies"])
_BY_TODAYS_RULES = ("cause", "template")
_QUERIES = {
    "v_tasks": "SELECT * FROM toedac.v_tasks ORDER BY created",
    "v_handlings": "SELECT * FROM toedac.v_handlings ORDER BY at, id",
    "v_events": "SELECT stream, version, type, step FROM toedac.v_events ORDER BY position",
}


def stored_events(folder):
    """The bytes of each event, in the order of the log."""
    files = sorted((folder / "events").iterdir())
    return [line for file in files for line in file.read_bytes().split(b"\n")[:-1]]


def load(folder, url):
    Database(url).close()
    with psycopg.connect(url) as connection, connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO toedac.events (originator_id, originator_version, topic, state, hash)"
            " VALUES (%(stream)s, %(version)s, %(type)s, %(state)s, sha256(%(state)s))",
            [json.loads(state) | {"state": state} for state in stored_events(folder)],
        )
        cursor.executemany(
            "INSERT INTO toedac.blobs (hash, content) VALUES (%s, %s)",
            [(file.name, file.read_bytes()) for file in (folder / "blobs").iterdir()],
        )
        cursor.executemany(
            "INSERT INTO toedac.tombstones (hash, at, actor, reason, local)"
            " VALUES (%(hash)s, %(at)s, %(actor)s, %(reason)s, %(local)s)",
            read_lines(folder / "tombstones.jsonl"),
        )
        if (folder / "pruned.jsonl").exists():
            cursor.executemany(
                "INSERT INTO toedac.pruned VALUES (%(hash)s, %(at)s, %(actor)s, %(local)s)",
                read_lines(folder / "pruned.jsonl"),
            )


def replays(log):
    """Each task's report at each of its versions."""
    query = (
        b"SELECT originator_id AS id FROM toedac.events WHERE topic = %s ORDER BY notification_id"
    )
    for row in log.database.rows(query, [TaskCreated.name]):
        stream = None
        for entry in log.entries(row["id"]):
            stream = advance(stream, entry)
            shown = report(stream.state, descendants(log, stream.state, as_then=True))
            yield row["id"], stream.state.version, shown.model_dump(mode="json")


def answers(project):
    """What the projections say, as rows under the name of a command or a view."""
    found = {" ".join(command): project.json(*command) for command in _COMMANDS}
    for view, query in _QUERIES.items():
        rows = project.sql("SET timezone = 'UTC'", f"SELECT to_json(t) FROM ({query}) t")
        found[view] = [row for (row,) in rows]
    return {
        name: [{key: row[key] for key in row if key not in _BY_TODAYS_RULES} for row in rows]
        for name, rows in found.items()
    }


def leaves(value, path=""):
    """Each value under its path. A list also gives its length, so a new item is a change."""
    if isinstance(value, dict):
        parts = [leaves(item, f"{path}.{key}") for key, item in value.items()]
    elif isinstance(value, list):
        parts = [{f"{path}#": len(value)}, *(leaves(v, f"{path}.{n}") for n, v in enumerate(value))]
    else:
        return {path: value}
    return {name: leaf for part in parts for name, leaf in part.items()}


def changes(expected, found):
    """The expected leaves that are gone or differ. Further ones are no change."""
    return {
        path: (value, found.get(path, "(gone)"))
        for path, value in expected.items()
        if path not in found or json.dumps(found[path]) != json.dumps(value)
    }


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
