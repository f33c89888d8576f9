import os
from contextlib import closing

import pytest

from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest


@pytest.fixture(scope="session")
def spool():
    with closing(Spool()) as spool:
        yield spool


@pytest.fixture
def shell(tmp_path, spool):
    """Its folder has `log`, `sub/`, and `suite`, a program that fails with 3."""
    (tmp_path / "log").write_text("INFO up\nWARN slow\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "suite").write_text('#!/bin/sh\necho "1 failed"; exit 3\n')
    (tmp_path / "suite").chmod(0o755)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    return Shell(tmp_path, {}, Vault((), {}), spool, Waiter(), digest, environment=environment)
