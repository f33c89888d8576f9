"""Which changes to the workspace a running service may not have seen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from toedac.domain.checkpoint import Manifest, changes
from toedac.execution.workspace import Workspace

_OWN = "the service's own"
_WRITTEN_WHILE_RUNNING = re.compile(
    r"\.(log(\.\d+)?|out|err|pid|lock|sock|tmp|rdb|aof|(db|sqlite3?)(-wal|-shm|-journal)?)$"
    r"|(^|/)(logs?|tmp)/|(^|/)\.coverage"
)
_CODE = frozenset(
    ".py .js .mjs .cjs .ts .jsx .tsx .vue .svelte .rb .php .go .rs .java .kt .cs .ex .sh .lua .pl"  # noqa: SIM905
    " .c .cc .cpp .h .yaml .yml .toml .ini .cfg .conf .properties".split()
)


def loadable(workspace: Workspace, command: str) -> Manifest:
    """The manifest, with the ignored files that a service is likely to load."""
    named = (workspace.folder / word for word in re.findall(r"[\w./-]{1,200}", command))
    return workspace.manifest((*workspace.folder.glob(".env*"), *named))


def once_up(before: Manifest, after: Manifest) -> Manifest:
    """What it wrote while it started, it may well write again."""
    return after | {path: _OWN for path in changes(before, after) if not _is_code(path)}


def edits(
    workspace: Workspace,
    then: Manifest,
    now: Manifest,
    processes: Iterable[psutil.Process],
    by_agent: bool,
) -> list[str]:
    """A plan's commands add results all the time, so only new code counts unless ``by_agent``."""
    writing = set(_open_for_writing(processes))
    return [
        path
        for path, how in changes(then, now).items()
        if then.get(path) != _OWN and workspace.folder / workspace.path(path) not in writing
        if _is_code(path)
        or ((by_agent or how != "added") and not _WRITTEN_WHILE_RUNNING.search(path))
    ]


def _is_code(path: str) -> bool:
    file = PurePosixPath(path)
    return file.suffix in _CODE or file.name.startswith(".env")


def _open_for_writing(processes: Iterable[psutil.Process]) -> Iterator[Path]:
    for process in processes:
        with suppress(psutil.Error):
            yield from (Path(f.path) for f in process.open_files() if getattr(f, "mode", "") != "r")
