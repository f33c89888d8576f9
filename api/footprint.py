"""What an installation takes of the disk and the memory."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toedac.app import App
from toedac.domain.errors import ToedacError
from toedac.experience.embedder import ModelProcess, model_processes
from toedac.storage.space.usage import usage


@dataclass(frozen=True)
class SpaceUsed:
    place: str
    """One of database, home and model."""
    part: str
    bytes: int


@dataclass(frozen=True)
class Footprint:
    space: list[SpaceUsed]
    resident: list[ModelProcess]


def footprint(app: App, database: bool) -> Footprint:
    """``database`` is whether that answers."""
    tables: dict[str, int] = {}
    with suppress(ToedacError):  # The checks say what is wrong with it.
        tables = usage(app.log) if database else {}
    space = [SpaceUsed("database", *part) for part in tables.items()]
    home = {path.name: _on_disk(path) for path in sorted(app.home.glob("*"))}
    if tables and not app.environment.database_url:
        whole, log = home.pop("postgres"), _on_disk(app.home / "postgres/pg_wal")
        space.append(SpaceUsed("database", "write-ahead log", log))
        own = max(whole - log - sum(tables.values()), 0)
        space.append(SpaceUsed("database", "PostgreSQL's own files", own))
    space += (SpaceUsed("home", name, size) for name, size in home.items() if size)
    if size := _model_bytes(app.embedder.name):
        space.append(SpaceUsed("model", app.embedder.name, size))
    return Footprint(space, model_processes())


def _on_disk(path: Path) -> int:
    """Links are not followed, and what vanishes meanwhile is not counted."""
    total = 0
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in inside if os.path.isdir(path) else [path]:  # noqa: PTH112  Path.is_dir can raise.
        with suppress(OSError):
            total += file.lstat().st_blocks * 512
    return total


def _model_bytes(name: str) -> int:
    if Path(name).is_absolute():
        return _on_disk(Path(name))
    if name.lower() == "none":
        return 0
    from huggingface_hub import CacheNotFound, scan_cache_dir

    with suppress(CacheNotFound, OSError):
        repos = scan_cache_dir(os.environ.get("SENTENCE_TRANSFORMERS_HOME")).repos
        names = (name, f"sentence-transformers/{name}")
        return sum(repo.size_on_disk for repo in repos if repo.repo_id in names)
    return 0
