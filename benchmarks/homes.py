"""A home that lasts as long as one benchmark."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import psycopg

from toedac.app import App


@contextmanager
def scratch_server() -> Iterator[str]:
    """The URL of a new embedded server, in a new TOEDAC_HOME."""
    with TemporaryDirectory() as home:
        os.environ["TOEDAC_HOME"] = home
        os.environ.pop("TOEDAC_DATABASE_URL", None)
        app = App()
        try:
            yield app.database_url
        finally:
            app.server.stop()
            app.embedder.release()


@contextmanager
def scratch_app(server: str, name: str) -> Iterator[App]:
    """An application on a new database, which TOEDAC_DATABASE_URL then names."""
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        os.environ["TOEDAC_DATABASE_URL"] = server.replace("/postgres?", f"/{name}?")
        app = App()
        try:
            yield app
        finally:
            app.close()
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
