"""A copy of a workspace as it was at a failure, and the shell in which commands run there."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from toedac.archive.restore import restore
from toedac.domain.checkpoint import Checkpoint, Omission
from toedac.domain.text import SHORT_ID, at_most, unpack_path
from toedac.domain.trials import TrialRequest
from toedac.engine.session.context import Runtime
from toedac.engine.session.machine import task_variables
from toedac.execution.git import NoAnswer
from toedac.execution.processes.identity import MARKS, end_family
from toedac.execution.processes.spool import Spool
from toedac.execution.rebuilding import packages, repository
from toedac.execution.rebuilding.moving import Relocation
from toedac.execution.rebuilding.scratch import copy, remove
from toedac.execution.sandbox import Sandbox
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.execution.workspace import Workspace
from toedac.execution.workspace.checkpoints import CUT_SHORT, omissions
from toedac.storage.blobs import digest
from toedac.storage.files.checkouts import root_of
from toedac.storage.ids import new_id
from toedac.trials.past import PastFailure

_LARGEST_IGNORED, _NAMED = 8 * 2**20, 5
_CACHES = re.compile(r"(?:^|/)(?:__pycache__|\.\w+_cache|\.git)$")
# These programs stop if they cannot write their cache, and take minutes to give up on a network.
_OWN_CACHES = {name: f"/tmp/{name}" for name in ("npm_config_cache", "UV_CACHE_DIR", "GOCACHE")}
_NO_RETRIES = {"PIP_RETRIES": "1", "npm_config_fetch_retries": "0"}


class Replica:
    """Every try has the same path, since installed programs name their own."""

    def __init__(self, past: PastFailure, scratch: Path) -> None:
        self.past, self.top, self._mark = past, scratch / new_id()[:SHORT_ID], scratch.name
        self._original = Path(unpack_path(past.state.workspace))
        root = self._checkout = root_of(self._original)
        if past.worktree and self._original.is_relative_to(unpack_path(past.worktree.folder)):
            # The worktree may have been thrown away.
            root = Path(unpack_path(past.worktree.folder))
            self._checkout = Path(unpack_path(past.worktree.checkout))
        commit, checkout = past.state.commit, self._checkout
        self._objects = repository.objects_of(checkout, commit) if commit and checkout else None
        old = root if root and self._objects else self._original
        self.move = Relocation(old, self.top / "now" / (old.name or "root"))
        self.folder = self.move.new / self._original.relative_to(old)
        self.has_packages = self.activated = False
        self.notes: dict[str, None] = {}
        """What went wrong in making it, for people."""
        self._left_out: dict[str, Omission] = {}
        self._ignored = sorted(map(unpack_path, past.ignored))
        self._changed: list[str] = []

    @property
    def idle_venv(self) -> Path | None:
        """The copy's virtual environment, if nothing shows whether it was active."""
        venvs = (self.folder / name for name in packages.VIRTUAL_ENVIRONMENTS)
        venv = next((each for each in venvs if (each / "bin/python").exists()), None)
        if venv is None or str(venv / "bin") in map(self.move.there, os.get_exec_path()):
            return None
        return None if any(f"{venv.name}/bin/" in each for each in self.past.commands) else venv

    def differences(self) -> Iterator[str]:
        """How it is known to differ from the original, for people."""
        yield from self.notes
        if absent := {k: why for k, why in self._left_out.items() if self._lacks(k)}:
            yield f"the checkpoint left out {omissions(absent)}"
        lacking = [path for path in self._ignored if self._lacks(path)]
        named = [
            Path(path).stem if path.endswith(".dist-info") else path
            for path in lacking
            if not any(path.startswith(f"{folder}/") for folder in lacking)
            if not _CACHES.search(path)
        ]
        if named:
            yield f"the copy lacks {', '.join(at_most(_NAMED, named))}"
        if self._changed:
            yield f"the copy has today's {', '.join(at_most(_NAMED, self._changed))}"

    def sketch(self) -> None:
        """Enough to read: the failure's files, with links to today's packages."""
        self._restore(self.past.files)
        for place in self._package_folders(self.past.files):
            (self.folder / place).symlink_to(self._original / place)

    def lay(self, checkpoint: Checkpoint, moment: datetime, look: Callable[[], None]) -> None:
        """Those files, with the repository at its recorded commit and the packages of then."""
        remove(self.top)
        self._restore(checkpoint)
        if self._objects and self._checkout:
            self._lay_repository(self._checkout, self._objects)
        elif self.past.state.commit:
            there = self._original.exists()
            self.notes["git no longer has its commit" if there else "its folder is gone"] = None
        then = [self._original / path for path in self._ignored]
        copied = [
            packages.copy_as_of(
                self._original / each, self.folder / each, moment, self.move, then, look
            )
            for each in self._package_folders(checkpoint)
        ]
        self.has_packages = any(copied)
        self._copy_ignored()

    def return_to_failure(self, home: Path) -> bool:
        """After earlier commands have run: the failure's files, beside what checkpoints leave out.

        False if there is nothing of that kind.
        """
        made = self.folder.rename(self.top / "made")
        ignored = Workspace(made, home, self.past.vault).walk().ignored
        self._restore(self.past.files)
        kept = False
        for path in (*ignored, ".git", *map(unpack_path, self.past.files.left_out)):
            source, target = made / path, self.folder / path
            direct = _is_direct(source) and _is_direct(target)
            if direct and os.path.lexists(source) and not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                kept = bool(source.rename(target))
        remove(made)
        return kept

    def keep(self) -> None:
        copy(self.top / "now", self.top / "kept")

    def renew(self) -> None:
        remove(self.top / "now")
        copy(self.top / "kept", self.top / "now")

    @contextmanager
    def shell(
        self, runtime: Runtime, request: TrialRequest, watch: Waiter, spool: Spool
    ) -> Iterator[Shell]:
        """Whatever is started in it has ended afterwards."""
        state, mark, environment = self.past.state, new_id(), self._environment(request)
        with ExitStack() as stack:
            sandbox = self._sandbox(runtime, request) if request.sandbox else None
            stack.callback(sandbox.close) if sandbox else stack.callback(end_family, mark)
            yield Shell(
                folder=self.folder,
                variables={k: self.move.there(v) for k, v in task_variables(state).items()},
                vault=self.past.vault,
                spool=spool,
                watch=watch,
                store=digest,
                mark=mark,
                sandbox=sandbox,
                environment=environment,
                mode=state.spec.shell,
            )

    def _sandbox(self, runtime: Runtime, request: TrialRequest) -> Sandbox:
        """Only the copy can be written, whatever else the task might."""
        spec, (old, new) = self.past.state.spec, self.move
        network = request.network or spec.grant.network
        grant = spec.grant.model_copy(update={"network": network, "writable": ()})
        keys = [spec.reasoner.key] if spec.reasoner and spec.reasoner.key else []
        programs = (Path(place) for place in os.get_exec_path() if place.startswith("/"))
        shown = [place for place in programs if place.is_dir() and not place.is_relative_to(old)]
        shown += [self._objects] if self._objects else []
        hidden = (runtime.home, *runtime.hidden)
        shown = [place for place in shown if not any(map(place.is_relative_to, hidden))]
        return Sandbox(new, grant, hidden, spec.secrets, keys, shown, stands_for=old)

    def _environment(self, request: TrialRequest) -> dict[str, str]:
        environment = {name: self.move.there(value) for name, value in os.environ.items()}
        if request.sandbox and not self.past.state.spec.grant.sandbox:
            environment |= _OWN_CACHES | ({} if request.network else _NO_RETRIES)
        if self.activated and (venv := self.idle_venv):
            environment["PATH"] = f"{venv / 'bin'}:{environment.get('PATH', os.defpath)}"
            environment["VIRTUAL_ENV"] = str(venv)
        return environment | {MARKS: f"{environment.get(MARKS, '')} {self._mark}"}

    def _restore(self, checkpoint: Checkpoint) -> None:
        self.folder.mkdir(parents=True)
        if checkpoint.cut_short:
            self.notes[CUT_SHORT] = None
        self._left_out = restore(checkpoint, self.past.log.blobs, self.folder)

    def _lacks(self, path: str) -> bool:
        kept = self.top / "kept" / self.folder.relative_to(self.top / "now")
        return not os.path.lexists(kept / path)

    def _copy_ignored(self) -> None:
        """Small files, such as generated ones, as they are today. Folders may be of any size."""
        self._changed = []
        for path in self._ignored:
            source, target = self._original / path, self.folder / path
            if os.path.lexists(target) or not _is_direct(target) or not source.is_file():
                continue
            if (info := source.stat()).st_size <= _LARGEST_IGNORED:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)  # Not as a link, which could lead to the original.
                self._changed += [path] * (info.st_mtime > self.past.state.at.timestamp())

    def _package_folders(self, checkpoint: Checkpoint) -> Iterator[Path]:
        found = packages.package_folders(self._original, map(unpack_path, checkpoint.folders))
        return (place for place in found if not os.path.lexists(self.folder / place))

    def _lay_repository(self, checkout: Path, objects: Path) -> None:
        """The commit gives what lies outside the workspace, and what was too large to keep."""
        state, new = self.past.state, self.move.new
        large = {self.folder / k for k, why in self._left_out.items() if why != "purged"}
        try:
            tracked = repository.lay_repository(
                new, checkout, objects, state.commit or "", state.branch
            )
            places = ((path, new / path) for path in tracked)
            wanted = [p for p, at in places if at in large or not at.is_relative_to(self.folder)]
            repository.check_out(new, wanted)
        except NoAnswer as error:
            self.notes[f"git could not rebuild the repository: {error}"] = None


def _is_direct(path: Path) -> bool:
    """Whether no link, which a command may have laid, is on the way to it."""
    return path.parent.resolve() == path.parent
