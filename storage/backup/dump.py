"""Writing a backup: of one moment, and either whole or not at all."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from toedac.domain.errors import BadInput, Refused, Unavailable
from toedac.domain.text import count
from toedac.storage.address import DatabaseAddress
from toedac.storage.backup.clients import dump_command, streaming
from toedac.storage.backup.label import FORMAT, Label, find_label
from toedac.storage.backup.queries import SQL
from toedac.storage.database import connected, reported
from toedac.storage.files.disks import needing_space
from toedac.storage.files.drafts import replacing
from toedac.storage.migrations import migrate

_HOLDS = "the backup"
_OPTIONS = (
    *("--format=custom", "--no-privileges", "--no-tablespaces", "--encoding=UTF8"),
    "--schema=toedac",
    "--exclude-table-data=toedac.leases",  # No runner is at work on a restored database.
    "--exclude-table-data=toedac.live_output",
)


def back_up(address: DatabaseAddress, path: Path) -> Label:
    """It does not migrate the database, so it can come before an upgrade's first use."""
    with reported(), connected(address) as connection:
        if connection.execute(SQL["is_set_up"]).fetchone() != (True,):
            migrate(connection)
        command, environment = dump_command(connection, address)
        # Not in pg_dump's snapshot: to share one, the server needs room on its disk.
        [(migration, events)] = connection.execute(SQL["contents"])
        [(pgvector,)] = connection.execute(SQL["pgvector_schema"])
    with _replacing(path, events) as file:
        label = Label(
            format=FORMAT,
            release=version("toedac"),
            migration=migration,
            events=events,
            pgvector_schema=pgvector,
            sha256=_dump([*command, *_OPTIONS], environment, file),
        )
        file.write(label.encode())
    return label


def _dump(command: list[str], environment: dict[str, str], file: BinaryIO) -> str:
    checksum = sha256()
    try:
        with streaming(command, environment=environment) as output:
            while chunk := output.read(2**20):
                checksum.update(chunk)
                file.write(chunk)
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"the backup failed: {error.stderr}") from None
    return checksum.hexdigest()


@contextmanager
def _replacing(path: Path, events: int) -> Iterator[BinaryIO]:
    with needing_space(path, _HOLDS), ExitStack() as stack:
        try:
            with needing_space(path, _HOLDS):
                _require_replaceable(path, events)
                target = path.resolve()
                file = stack.enter_context(replacing(target, 0o600))
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None
        yield file
    with suppress(OSError):  # Not every file system can sync a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _require_replaceable(path: Path, events: int) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise BadInput(f"{path} is not a regular file; name the file to write")
    with path.open("rb") as file:
        found = find_label(file)
    if found is None and path.stat().st_size:
        raise Refused(f"{path} exists and is not a backup of toedac; name another file")
    # The log only grows, so this is another database: perhaps the new one, meant to be restored.
    if found and found[0].events > events:
        raise Refused(
            f"{path} holds {count(found[0].events, 'event')} and this database only {events:,}, "
            "so it is not replaced; name another file"
        )
