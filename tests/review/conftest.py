import subprocess
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from toedac.domain.changes import FileTrail
from toedac.domain.checkpoint import CheckpointLimits
from toedac.domain.errors import Purged
from toedac.execution.secrets.vault import Vault
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import Checkpointer
from toedac.execution.workspace.reverting import Reverter
from toedac.projections.changes import changed_files, changed_folders, names_of
from toedac.projections.changes.patch import patch_of
from toedac.storage.blobs import digest


class Bench:
    """A task's checkpoints of a real folder, with no engine and no database."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder, self.blobs, self.limits = folder, {}, CheckpointLimits()
        self.vault = Vault(["TOKEN"], {"TOKEN": "not-a-real-secret"})
        self.workspace = Workspace(folder, Path("/nowhere"), self.vault)
        self.state = SimpleNamespace(workspace=str(folder), left={}, trail=FileTrail(), at=None)

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.folder, check=True, umask=0o022)

    @contextmanager
    def session(self):
        trail = self.state.trail.opened(self._checkpoint())
        yield
        trail = trail.model_copy(update={"latest": self._checkpoint()})
        self.state.trail = trail.closed(datetime.now(UTC))

    def task(self, script):
        with self.session():
            self.sh(script)

    def names(self):
        return names_of(changed_files(self._get, self.state, ())).kinds

    def patch(self, prefix=""):
        return patch_of("task", changed_files(self._get, self.state, ()), prefix, self._get)

    def revert(self, dry_run=False):
        reverter = Reverter(self.workspace, self._get, dry_run)
        files = changed_files(self._get, self.state, ())
        reverter.revert(files, *changed_folders(self._get, self.state, ()))
        return reverter

    def _get(self, key):
        if key not in self.blobs:
            raise Purged(key)
        return self.blobs[key]

    def _checkpoint(self):
        blobs = SimpleNamespace(
            claims=SimpleNamespace(batches=int),
            erasures=str,
            sizes=lambda keys: {},
            tombstones=lambda keys, local: {},
            writing=lambda: nullcontext(self.blobs.__setitem__),
        )
        shell = SimpleNamespace(vault=self.vault, folder=self.folder, open=lambda p: p.open("rb"))
        walk = self.workspace.walk()
        taken = Checkpointer(blobs, str).take(self.workspace, walk, shell, self.limits)
        content = taken.model_copy(update={"ignored": frozenset(walk.ignored)}).encode()
        self.blobs[digest(content)] = content
        return digest(content)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "repository" / "part")
