"""Storing the workspace's files beside its manifest. Each content is read and sent once."""

import os
import stat
import threading
from collections.abc import Callable, Collection, Mapping
from operator import itemgetter
from pathlib import Path

from toedac.domain.checkpoint import FILE_MODE, UNREADABLE, Checkpoint, CheckpointLimits, Omission
from toedac.domain.text import at_most, pack_path, unpack_path
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.shell import Shell
from toedac.execution.workspace import Walk, Workspace
from toedac.execution.workspace.filecache import FileCache
from toedac.execution.workspace.hashing import MODE, SIZE, FoundFile
from toedac.storage.blobs import Blobs, digest
from toedac.storage.trees import as_tree

CUT_SHORT = "release 0.1.0 took the checkpoint, and left out any files beyond the first 50,000"
_NAMED, _LARGEST = 5, 256 * 2**20


class Checkpointer:
    """One serves a session and its children's, since they have the same secrets."""

    def __init__(
        self, blobs: Blobs, notice: Callable[[str], None], withheld: Mapping[str, str] | None = None
    ) -> None:
        """``withheld`` has the hashes of files in which an earlier task found a secret."""
        self._blobs, self._notice, self._withheld = blobs, notice, withheld or {}
        self._secret_files = Patterns(SECRET_FILES)
        self._clean: set[str] = set()
        """The hashes of contents that were read, and hold no secret."""
        self._told: set[str] = set()
        self._lock = threading.Lock()
        self._batches, self._claimed = blobs.claims.batches(), set[tuple[str, str]]()

    def take(
        self, workspace: Workspace, walk: Walk, shell: Shell, limits: CheckpointLimits
    ) -> Checkpoint:
        if not limits.enabled:
            with self._lock:
                self._tell({k: "unreadable" for k, h in walk.manifest.items() if h == UNREADABLE})
            return Checkpoint(files=walk.manifest, folders=walk.folders)
        cache, links, left_out = workspace.cache, {}, {}
        with self._lock:
            self._forget_what_is_gone(cache)
            stored, largest = cache.stored, limits.file_mb * 2**20
            keys = {key for key, found in walk.manifest.items() if stored.get(key) != found}
            keys.update(walk.others, filter(walk.manifest.__contains__, self._withheld))
            keys.update(key for key, stamp in walk.stamps.items() if stamp[SIZE] > largest)
            unsure = {key: walk.file(key) for key in sorted(keys)}
            for key, file in unsure.items():
                workspace.heed()
                if why := self._omission(key, file, shell, limits):
                    left_out[key] = why
                elif file.link is not None:
                    links[key] = pack_path(_portable(file, workspace.folder))
            for key in _beyond(walk, {*left_out, *links}, limits.total_mb * 2**20):
                left_out[key] = "over the total"
            new = {key: f for key, f in unsure.items() if key not in left_out and key not in links}
            verdicts = self._store(new.values(), workspace, shell)
            for key, file in new.items():
                if why := verdicts.get(file.hash, "unreadable"):
                    left_out[key] = why
                else:
                    stored[key] = file.hash
            self._tell(left_out)
            for doubt in sorted(set(walk.doubts) - self._told):
                self._told.add(doubt)
                self._notice(shell.say(doubt))
        usual = stat.S_IFREG | FILE_MODE
        unusual = [key for key, stamp in walk.stamps.items() if stamp[MODE] != usual]
        modes = {
            key: file.mode
            for key in sorted((*unusual, *walk.others))
            if (file := walk.file(key)).mode != FILE_MODE and file.link is None
            if file.mode or key not in left_out
        }
        return Checkpoint.model_construct(
            files=walk.manifest,
            stored=True,
            modes=modes,
            links=dict(sorted(links.items())),
            folders=walk.folders,
            left_out=dict(sorted(left_out.items())),
        )

    def secure(self, checkpoint: Checkpoint, task: str, shell: Shell, cache: FileCache) -> bytes:
        """Stores its parts, makes sure that no prune takes any of it, and returns its root."""
        batches = self._batches
        while True:
            root = self.store_parts(checkpoint, cache)
            if not checkpoint.files or (task, key := digest(root)) in self._claimed:
                return root
            if batches == (batches := self._blobs.claims.checkpoint(task, key, root)):
                self._claimed.add((task, key))
                return root
            checkpoint = self._refilled(checkpoint, shell)

    def _refilled(self, checkpoint: Checkpoint, shell: Shell) -> Checkpoint:
        """Files that were present when it was taken may have been pruned since."""
        contents, lost = checkpoint.contents, dict[str, Omission]()
        present = set(self._blobs.sizes(contents.values()))
        with self._blobs.writing() as write:
            for name, key in ((n, k) for n, k in contents.items() if k not in present):
                file = FoundFile(unpack_path(name), key, False, _LARGEST)
                if (content := _read(file, shell)) is None:
                    lost[name] = "unreadable"
                else:
                    write(key, content)
                    present.add(key)
        self._tell(lost)
        return checkpoint.model_copy(update={"left_out": checkpoint.left_out | lost})

    def store_parts(self, checkpoint: Checkpoint, cache: FileCache) -> bytes:
        """Returns the root, which is not stored."""
        root, parts = as_tree(checkpoint)
        if parts:
            with self._blobs.writing() as write:
                for key in parts.keys() - self._blobs.sizes(parts).keys():
                    write(key, parts[key])
        with self._lock:
            if cache.worth_saving and (checkpoint.stored or not cache.stored):
                cache.save(checkpoint, digest(root))
        return root

    def _forget_what_is_gone(self, cache: FileCache) -> None:
        """The database is asked about each file only if it may be another, or has lost any."""
        erasures = self._blobs.erasures()
        if cache.stored and (
            erasures != cache.erasures or (cache.witness and not self._blobs.sizes([cache.witness]))
        ):
            present = self._blobs.sizes(cache.stored.values())
            cache.note_work(len(cache.stored) // 20)
            cache.stored = {path: key for path, key in cache.stored.items() if key in present}
        cache.erasures, cache.witness = erasures, None

    def _omission(
        self, key: str, file: FoundFile, shell: Shell, limits: CheckpointLimits
    ) -> Omission | None:
        if file.ignored:
            return "ignored"
        if key != pack_path(file.path):  # A secret is masked in it.
            return "secret"
        if file.link is not None:
            return "secret" if shell.vault.finds_secret(os.fsencode(file.link)) else None
        if self._secret_files.match(file.path) or self._withheld.get(key) == file.hash:
            return "secret"
        if file.size > limits.file_mb * 2**20:
            return "too large"
        return None if len(file.hash) == 64 else "unreadable"

    def _store(
        self, files: Collection[FoundFile], workspace: Workspace, shell: Shell
    ) -> dict[str, Omission | None]:
        """By hash, why each was left out. One that could not be read is lacking."""
        secret = workspace.cache.secret
        verdicts: dict[str, Omission | None] = {f.hash: "secret" for f in files if f.hash in secret}
        if not (new := {file.hash: file for file in files if file.hash not in secret}):
            return verdicts
        present, erased = self._blobs.sizes(new), self._blobs.tombstones(new, local=True)
        with self._blobs.writing() as write:
            for key, file in new.items():
                workspace.heed()
                if key in erased:
                    verdicts[key] = "purged"
                elif key in present and key in self._clean:
                    verdicts[key] = None
                # Those that are present are read too: the task that stored them had other secrets.
                elif (content := _read(file, shell)) is not None:
                    workspace.cache.note_work(1, file.size)
                    verdicts[key] = "secret" if shell.vault.finds_secret(content) else None
                    (secret if verdicts[key] else self._clean).add(key)
                    if verdicts[key] is None and key not in present:
                        write(key, content)
        return verdicts

    def _tell(self, left_out: dict[str, Omission]) -> None:
        new = {k: why for k, why in left_out.items() if why != "ignored" and k not in self._told}
        self._told.update(new)
        if new:
            self._notice(f"checkpoints leave out {omissions(new)}")


def omissions(left_out: Mapping[str, Omission]) -> str:
    return ", ".join(at_most(_NAMED, [f"{key} ({why})" for key, why in sorted(left_out.items())]))


def _beyond(walk: Walk, apart: set[str], room: float) -> list[str]:
    """The largest files, for which there is no room. Those ``apart`` take none."""
    others = {key: file.size for key, file in walk.others.items()}
    sizes = [*map(itemgetter(SIZE), walk.stamps.values()), *others.values()]
    excess, beyond = sum(sizes) - sum(walk.file(key).size for key in apart) - room, []
    if excess > 0:
        keys = [*walk.stamps, *others]
        for place in sorted(range(len(keys)), key=sizes.__getitem__, reverse=True):
            if keys[place] not in apart:
                beyond.append(keys[place])
                if (excess := excess - sizes[place]) <= 0:
                    break
    return beyond


def _read(file: FoundFile, shell: Shell) -> bytes | None:
    """None if it is no longer what was hashed."""
    try:
        with shell.open(shell.folder / file.path) as opened:
            content = opened.read(file.size + 1)
    except OSError:
        return None
    return content if digest(content) == file.hash else None


def _portable(link: FoundFile, folder: Path) -> str:
    """A full path into the workspace would lead a fork back to the original's files."""
    target = Path(os.path.normpath(link.link or ""))
    if target.is_absolute() and target.is_relative_to(folder):
        return os.path.relpath(target, (folder / link.path).parent)
    return link.link or ""
