"""Choosing pg_dump and pg_restore, and telling them where the database is."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

from psycopg import Connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from toedac.domain.errors import Unavailable
from toedac.storage.address import DatabaseAddress
from toedac.storage.embedded import pg_variables
from toedac.storage.embedded.binaries import bundled_client

_SECRETS = ("password", "sslpassword", "oauth_client_secret")


def dump_command(
    connection: Connection[Any], address: DatabaseAddress
) -> tuple[list[str], dict[str, str]]:
    """The start of a command and its environment. Any user can read a command line."""
    given = {k: v for k, v in conninfo_to_dict(address.conninfo).items() if k not in _SECRETS}
    secure, needed = connection.pgconn.ssl_in_use, connection.info.server_version // 10_000
    # Of several hosts, it must take the one that was examined here.
    given |= {"host": connection.info.host, "port": connection.info.port}
    given |= {"hostaddr": connection.info.hostaddr} if connection.info.hostaddr else {}
    if not secure:
        given["sslmode"] = "disable"
    # The bundled one has no SSL, and could fall back to plain text without a word.
    for program in programs("pg_dump", bundled=not secure):
        if _major_version(program) >= needed:
            command = [program, "--no-password", f"--dbname={make_conninfo('', **given)}"]
            withheld = pg_variables.in_force() if address.server else ()
            inherited = {name: value for name, value in os.environ.items() if name not in withheld}
            return command, inherited | {"PGPASSWORD": connection.info.password}
    why = "has no SSL, which this connection uses" if secure else "is older than this server"
    raise Unavailable(
        f"the bundled pg_dump {why}; put pg_dump {needed} or later on the PATH "
        "(it comes with PostgreSQL's client programs)"
    )


def programs(name: str, bundled: bool = True) -> Iterator[str]:
    if bundled:
        yield str(bundled_client(name))
    if installed := shutil.which(name):
        yield installed


def _major_version(program: str) -> int:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"\) (\d+)", said.stdout)
    return int(found[1]) if found else 0


@contextmanager
def streaming(
    command: list[str], source: BinaryIO | None = None, environment: dict[str, str] | None = None
) -> Iterator[IO[bytes]]:
    """The program's output, to be read to its end. Raises ``CalledProcessError`` if it failed."""
    with (
        subprocess.Popen(
            command,
            stdin=source or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Without a terminal, it cannot ask for a passphrase.
        ) as process,
        ThreadPoolExecutor(1) as listener,
    ):
        assert process.stdout and process.stderr
        complaints = listener.submit(process.stderr.read)
        try:
            yield process.stdout
        except BaseException:
            process.kill()
            raise
        if code := process.wait():
            said = " ".join(complaints.result().decode(errors="replace").split()[:80])
            raise subprocess.CalledProcessError(code, command, stderr=said or f"exit code {code}")
