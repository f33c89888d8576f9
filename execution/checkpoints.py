"""Storing the workspace's files beside its manifest. Each content is read and sent once."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from toedac.domain.checkpoint import FILE_MODE, Checkpoint, CheckpointLimits, Omission
from toedac.domain.text import at_most, pack_path, unpack_path
from toedac.execution.patterns import Patterns
from toedac.execution.shell import Shell
from toedac.execution.workspace import FoundFile, Walk, Workspace
from toedac.storage.blobs import Blobs, digest
from toedac.storage.trees import as_tree

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", "!.env.example", "!.env.sample", "!.env.template"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", ".gnupg/", ".aws/", ".kube/"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials"),
    *("credentials", "credentials.json", "credentials.y*ml", "credentials.toml"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "client_secret*.json", "kubeconfig"),
    *("service-account*.json", "**/.docker/config.json", "*.tfstate*", "*.tfvars"),
)
_NAMED, _LARGEST = 5, 256 * 2**20


class Checkpointer:
    """One serves a session and its children's, since they have the same secrets."""

    def __init__(
        self, blobs: Blobs, notice: Callable[[str], None], withheld: Mapping[str, str] | None = None
    ) -> None:
        """``withheld`` has the hashes of files in which an earlier task found a secret."""
        self._blobs, self._notice, self._withheld = blobs, notice, withheld or {}
        self._secret_files = Patterns(SECRET_FILES)
        self._verdicts: dict[str, Omission | None] = {}
        self._told: set[str] = set()
        self._lock = threading.Lock()
        self._batches, self._claimed = blobs.claims.batches(), set[tuple[str, str]]()

    def take(
        self, workspace: Workspace, walk: Walk, shell: Shell, limits: CheckpointLimits
    ) -> Checkpoint:
        if not limits.enabled:
            return Checkpoint(files=walk.manifest, folders=walk.folders)
        links, left_out, wanted = {}, {}, {}
        room = limits.total_mb * 2**20
        for key, file in sorted(walk.files.items(), key=lambda item: (item[1].size, item[0])):
            if why := self._omission(key, file, shell, limits):
                left_out[key] = why
            elif file.link is not None:
                links[key] = pack_path(_portable(file, workspace.folder))
            elif (room := room - file.size) < 0:
                left_out[key] = "over the total"
            else:
                wanted[key] = file
        with self._lock:
            self._store(wanted.values(), shell)
            for key, file in wanted.items():
                if why := self._verdicts.get(file.hash, "unreadable"):
                    left_out[key] = why
            self._tell(left_out)
            for doubt in sorted(set(walk.doubts) - self._told):
                self._told.add(doubt)
                self._notice(shell.say(doubt))
        return Checkpoint(
            files=walk.manifest,
            stored=True,
            modes={
                key: file.mode
                for key, file in sorted(walk.files.items())
                if file.link is None and file.mode != FILE_MODE and (file.mode or key in wanted)
            },
            links=dict(sorted(links.items())),
            folders=walk.folders,
            left_out=dict(sorted(left_out.items())),
        )

    def secure(self, checkpoint: Checkpoint, task: str, shell: Shell) -> bytes:
        """Stores its parts, makes sure that no prune takes any of it, and returns its root."""
        batches = self._batches
        while True:
            root = self.store_parts(checkpoint)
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
                if (
                    content := _read(FoundFile(unpack_path(name), key, False, _LARGEST), shell)
                ) is None:
                    lost[name] = "unreadable"
                else:
                    write(key, content)
                    present.add(key)
        self._tell(lost)
        return checkpoint.model_copy(update={"left_out": checkpoint.left_out | lost})

    def store_parts(self, checkpoint: Checkpoint) -> bytes:
        """Returns the root, which is not stored."""
        root, parts = as_tree(checkpoint)
        if parts:
            with self._blobs.writing() as write:
                for key in parts.keys() - self._blobs.sizes(parts).keys():
                    write(key, parts[key])
        return root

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

    def _store(self, files: Iterable[FoundFile], shell: Shell) -> None:
        new = {file.hash: file for file in files if file.hash not in self._verdicts}
        if not new:
            return
        present, erased = self._blobs.sizes(new), self._blobs.tombstones(new, local=True)
        verdicts: dict[str, Omission | None] = dict.fromkeys(erased, "purged")
        with self._blobs.writing() as write:
            # Those that are present are read too: the task that stored them had other secrets.
            for key, file in new.items():
                if key not in erased and (content := _read(file, shell)) is not None:
                    verdicts[key] = "secret" if shell.vault.finds_secret(content) else None
                    if verdicts[key] is None and key not in present:
                        write(key, content)
        self._verdicts |= verdicts

    def _tell(self, left_out: dict[str, Omission]) -> None:
        new = {k: why for k, why in left_out.items() if why != "ignored" and k not in self._told}
        self._told.update(new)
        if new:
            self._notice(f"checkpoints leave out {omissions(new)}")


def omissions(left_out: Mapping[str, Omission]) -> str:
    return ", ".join(at_most(_NAMED, [f"{key} ({why})" for key, why in sorted(left_out.items())]))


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
