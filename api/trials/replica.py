"""A copy of a workspace as it was at a failure, and the shell in which commands run there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

from toedac.archive.restore import restore
from toedac.domain.checkpoint import Checkpoint, Omission
from toedac.domain.text import at_most, unpack_path
from toedac.domain.trials import TrialRequest
from toedac.engine.session.context import Runtime
from toedac.engine.session.machine import task_variables
from toedac.execution.checkpoints import omissions
from toedac.execution.git import NoAnswer
from toedac.execution.processes.identity import end_family
from toedac.execution.processes.spool import Spool
from toedac.execution.rebuilding import packages, repository
from toedac.execution.rebuilding.moving import Relocation
from toedac.execution.rebuilding.scratch import copy, remove
from toedac.execution.sandbox import Sandbox
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.execution.workspace import Workspace
from toedac.experience.checkouts import root_of
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id
from toedac.trials.past import PastFailure

_LARGEST_IGNORED, _NAMED = 8 * 2**20, 5
# These programs stop if they cannot write their cache, and take minutes to give up on a network.
_OWN_CACHES = {name: f"/tmp/{name}" for name in ("npm_config_cache", "UV_CACHE_DIR", "GOCACHE")}
_NO_RETRIES = {"PIP_RETRIES": "1", "npm_config_fetch_retries": "0"}


class Replica:
    """Every try has the same path, since installed programs name their own."""

    def __init__(self, past: PastFailure, top: Path) -> None:
        self.past, self.top = past, top
        self._original = Path(unpack_path(past.state.workspace))
        commit, checkout = past.state.commit, root_of(self._original)
        self._objects = repository.objects_of(checkout, commit) if commit and checkout else None
        old = checkout if checkout and self._objects else self._original
        self.move = Relocation(old, top / "now" / (old.name or "root"))
        self.folder = self.move.new / self._original.relative_to(old)
        self.has_packages = False
        self.lacks: dict[str, None] = {}
        """What is known to differ from the original, for people."""

    def sketch(self) -> None:
        """Enough to read: the failure's files, with links to today's packages."""
        self._restore(self.past.files)
        for place in self._package_folders(self.past.files):
            (self.folder / place).symlink_to(self._original / place)

    def lay(self, checkpoint: Checkpoint, moment: datetime) -> None:
        """Those files, with the repository at its recorded commit and the packages of then."""
        remove(self.top)
        left_out = self._restore(checkpoint)
        if self._objects:
            self._lay_repository(self._objects, left_out)
        elif self.past.state.commit:
            self.lacks["its commit is no longer in the repository"] = None
        ignored = [unpack_path(key) for key in self.past.ignored]
        then = [self._original / path for path in ignored]
        copied = [
            packages.copy_as_of(self._original / each, self.folder / each, moment, self.move, then)
            for each in self._package_folders(checkpoint)
        ]
        self.has_packages = any(copied)
        self._copy_ignored(ignored)
        absent = {k: why for k, why in left_out.items() if not (self.folder / k).exists()}
        if absent:
            self.lacks[f"the checkpoint left out {omissions(absent)}"] = None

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
    def shell(self, runtime: Runtime, request: TrialRequest, watch: Waiter) -> Iterator[Shell]:
        """Whatever is started in it has ended afterwards."""
        state, mark, environment = self.past.state, new_id(), self._environment(request)
        with ExitStack() as stack:
            spool = stack.enter_context(closing(Spool()))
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
        for name in packages.VIRTUAL_ENVIRONMENTS:
            if f"{self._original / name}/" in self.past.failure.error:  # So it was in use.
                environment["PATH"] = f"{self.folder / name / 'bin'}:{environment.get('PATH', '')}"
        return environment

    def _restore(self, checkpoint: Checkpoint) -> dict[str, Omission]:
        self.folder.mkdir(parents=True)
        return restore(checkpoint, self.past.log.blobs, self.folder)

    def _copy_ignored(self, paths: list[str]) -> None:
        """Small files, such as generated ones, as they are today. Folders may be of any size."""
        lacking = []
        for path in sorted(path for path in paths if "/site-packages/" not in path):
            source, target = self._original / path, self.folder / path
            if os.path.lexists(target) or not _is_direct(target):
                continue
            if source.is_file() and source.stat().st_size <= _LARGEST_IGNORED:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target, follow_symlinks=False)
            else:
                lacking.append(path)
        if lacking:
            self.lacks[f"the copy lacks the ignored {', '.join(at_most(_NAMED, lacking))}"] = None

    def _package_folders(self, checkpoint: Checkpoint) -> Iterator[Path]:
        found = packages.package_folders(self._original, map(unpack_path, checkpoint.folders))
        return (place for place in found if not os.path.lexists(self.folder / place))

    def _lay_repository(self, objects: Path, left_out: dict[str, Omission]) -> None:
        """The commit gives what lies outside the workspace, and what was too large to keep."""
        state, (old, new) = self.past.state, self.move
        large = {self.folder / k for k, why in left_out.items() if why != "purged"}
        try:
            tracked = repository.lay_repository(new, old, objects, state.commit or "", state.branch)
            places = ((path, new / path) for path in tracked)
            wanted = [p for p, at in places if at in large or not at.is_relative_to(self.folder)]
            repository.check_out(new, wanted)
        except NoAnswer as error:
            self.lacks[f"git could not rebuild the repository: {error}"] = None


def _is_direct(path: Path) -> bool:
    """Whether no link, which a command may have laid, is on the way to it."""
    return path.parent.resolve() == path.parent
