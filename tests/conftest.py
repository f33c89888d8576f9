import gc
import os
import secrets
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
from hypothesis import settings

import certificates
import warm
from harness import Project, close_clients
from toedac.storage.database import Database
from toedac.storage.embedded import EmbeddedServer
from toedac.storage.log import Log

MEMORY = Path("/dev/shm")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("TOEDAC_")]:
    del os.environ[name]
# A shell starts a background job with Ctrl-C ignored, which every program here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Every worker collects every test, so that must be cheap.
sys.dont_write_bytecode = False
gc.set_threshold(50_000)
certificates.read_once()
warm.serve()


def pytest_collection_finish():
    gc.freeze()


def pytest_itemcollected(item):
    if "model_home" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """TEST_DATABASE_URL names another server, on which its user may create databases."""
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield url
        return
    # No test cuts this server's power, and creating a thousand databases would mostly wait.
    roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 4 * 2**30
    with TemporaryDirectory(dir=MEMORY if roomy else tmp_path_factory.getbasetemp()) as home:
        server = EmbeddedServer(Path(home))
        with psycopg.connect(server.url(), autocommit=True) as connection:
            for setting in ("fsync", "full_page_writes", "autovacuum"):
                connection.execute(f"ALTER SYSTEM SET {setting} = off")
            connection.execute("SELECT pg_reload_conf()")
        yield server.url()
        server.stop()


@contextmanager
def new_database(server_url, template="template1"):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        quickly = "STRATEGY file_copy" if connection.info.server_version >= 150000 else ""
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {quickly}")
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        try:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
        except psycopg.errors.InsufficientPrivilege:  # To end autovacuum, which a plain drop does.
            connection.execute(f"DROP DATABASE {name}")


@pytest.fixture(scope="session")
def migrated(server_url):
    """The name of a database to copy, which is quicker than to migrate each."""
    with new_database(server_url) as url:
        Database(url).close()
        yield urlsplit(url).path.removeprefix("/")


@pytest.fixture
def database_url(server_url, migrated):
    with new_database(server_url, migrated) as url:
        yield url


@pytest.fixture
def other_database(server_url):
    """An empty one."""
    with new_database(server_url) as url:
        yield url


@pytest.fixture
def log(database_url):
    database = Database(database_url)
    yield Log(database)
    database.close()


@pytest.fixture
def project(tmp_path, database_url):
    """A workspace with a database of its own, and no embedding model."""
    yield from _project(tmp_path, database_url)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory, server_url, migrated):
    """The same for all tests of a module."""
    with new_database(server_url, migrated) as url:
        yield from _project(tmp_path_factory.mktemp("shared"), url)


def _project(tmp_path, database_url):
    project = Project(
        tmp_path / "work",
        TOEDAC_HOME=str(tmp_path / "home"),
        TOEDAC_DATABASE_URL=database_url,
        TOEDAC_EMBEDDING_MODEL="none",
        TEST_OWNER=str(tmp_path),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",  # For tasks whose criteria run pytest.
    )
    yield project
    close_clients()
    for process in project.processes():
        try:
            process.kill()
        except psutil.NoSuchProcess:
            continue


@pytest.fixture(scope="session")
def model_home(tmp_path_factory):
    """One home for all tests of the real model, so that it is loaded once."""
    home = tmp_path_factory.mktemp("model-home")
    yield str(home)
    Project(home, TOEDAC_HOME=str(home)).toedac("db", "stop")


@pytest.fixture
def learner(project, model_home):
    """A project that uses the real embedding model."""
    project.env.update(TOEDAC_HOME=model_home, TOEDAC_EMBEDDING_MODEL="")
    return project
