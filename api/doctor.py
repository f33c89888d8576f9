"""Trying each part for real, and saying what to do about any that does not work."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from toedac.app import App
from toedac.domain.errors import ToedacError, Unavailable
from toedac.domain.text import byte_size
from toedac.experience.embedder import NoModel


@dataclass(frozen=True)
class HealthCheck:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def examine(app: App) -> list[HealthCheck]:
    found = [_try("settings", _settings, app), _try("database", _database, app)]
    if found[-1].status == "ok":
        found += [_try("pgvector", _pgvector, app), _try("log", _log, app)]
    return [
        *found,
        _try("embedding", _embedding, app),
        _try("sandbox", _sandbox, app, optional=True),
    ]


def _try(name: str, probe: Callable[[App], str], app: App, optional: bool = False) -> HealthCheck:
    try:
        return HealthCheck(name, "ok", probe(app))
    except NoModel as error:
        return HealthCheck(name, "warning", f"{error}; experience is searched by words only")
    except ToedacError as error:
        return HealthCheck(name, "warning" if optional else "failed", str(error))


def _settings(app: App) -> str:
    classes = len(app.settings.classifier.classes)
    existing = next(folder for folder in (app.home, *app.home.parents) if folder.exists())
    free = byte_size(shutil.disk_usage(existing).free)
    return f"home {app.home} ({free} free), {classes} failure classes"


def _database(app: App) -> str:
    [row] = app.log.database.rows(
        b"SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync,"
        b" current_setting('server_encoding') AS encoding"
    )
    if row["encoding"] != "UTF8":
        raise Unavailable(f"the database's encoding is {row['encoding']}; it must be UTF8")
    where = "from TOEDAC_DATABASE_URL" if app.environment.database_url else "embedded"
    return f"PostgreSQL {row['version']}, {where}, fsync {row['fsync']}"


def _pgvector(app: App) -> str:
    # A build for another CPU crashes only when it first computes a distance.
    with app.log.database.transaction() as cursor:
        cursor.execute("CREATE TEMP TABLE trial (id int, v vector(3)) ON COMMIT DROP")
        cursor.execute("CREATE INDEX ON trial USING hnsw (v vector_cosine_ops)")
        cursor.execute("INSERT INTO trial VALUES (1, '[1,0,0]'), (2, '[0,1,0]')")
        [nearest] = cursor.execute("SELECT id FROM trial ORDER BY v <=> '[0.1,1,0]' LIMIT 1")
        [row] = cursor.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if nearest["id"] != 2:
        raise Unavailable("pgvector found the wrong nearest vector")
    return f"version {row['extversion']} stored and found a vector"


def _log(app: App) -> str:
    return f"readable; tasks: {len(app.views.tasks())}"


def _sandbox(app: App) -> str:
    from toedac.execution.sandbox import require_sandbox

    require_sandbox()
    return "bubblewrap works"


def _embedding(app: App) -> str:
    [vector] = app.embedder.embed(["Is the model there?"])
    return f"{app.embedder.name}, {len(vector)} dimensions"
