"""What a worktree held before an agent, which toedac has not watched there, began work in it."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from toedac.domain.checkpoint import Manifest, changes
from toedac.execution.git import NoAnswer, git
from toedac.execution.workspace import Workspace
from toedac.storage.files.checkouts import root_of

_LINK = b"120000"
_LFS = re.compile(rb"version https://git-lfs\S*\noid sha256:(\w{64})\n")


def first_hashes(
    workspace: Workspace, now: Manifest, start: Manifest, left: Manifest, since: datetime
) -> dict[str, str]:
    """For each file that the agent has changed here, its hash before; empty for an added one.

    The task began at ``since`` in another checkout, which then held ``start`` and now holds
    ``left``. A file is untouched if it is as it was there, is older than the task, or is as in the
    commit that this worktree had first, less any commits made since; unless that has brought along
    a change made there.
    """
    paths = {key: workspace.path(key) for key in changes(start, now)}
    paths = {key: path for key, path in paths.items() if not _older(workspace.folder / path, since)}
    first = {key: start.get(key, "") for key in paths}
    keys = {path: key for key, path in paths.items() if left.get(key) != now.get(key)}
    with suppress(NoAnswer):  # Then the other checkout's start is all there is to go by.
        committed = dict(_committed(workspace.folder, since, set(keys)))
        for path, key in keys.items():
            forms = committed.get(path, [""])
            fitting = (h for h in (now.get(key, ""), start.get(key)) if h in forms)
            first[key] = next(fitting, None) or forms[0]
            if forms[0] == _link_hash(workspace.folder / path):
                del first[key]
    return {key: found for key, found in first.items() if found != now.get(key, "")}


def _older(file: Path, since: datetime) -> bool:
    with suppress(OSError):
        return max(file.lstat().st_ctime, file.stat().st_ctime) < since.timestamp()
    return False


def _link_hash(file: Path) -> str | None:
    """A protected link has its target's hash in a manifest, so it is compared by itself."""
    return f"link:{file.readlink()}" if file.is_symlink() else None


def _committed(folder: Path, since: datetime, paths: set[str]) -> Iterator[tuple[str, list[str]]]:
    """The hashes that each may have when it is checked out. Git's filters are never run."""

    def ask(*words: str, given: bytes = b"") -> bytes:
        return git(root_of(folder) or folder, folder, folder, *words, given=given)

    moves = re.findall(
        r"(\w+) HEAD@\{(\d+)\}",
        ask("log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd", "HEAD").decode(),
    )
    if not moves:
        raise NoAnswer("it keeps no log of its commits")
    commit = next((name for name, at in moves if int(at) < int(since.timestamp())), moves[-1][0])
    commit = _before(commit, since, folder, ask)
    listed = re.findall(rb"(\d+) blob (\w+)\t([^\0]*)\0", ask("ls-tree", "-r", "-z", commit))
    wanted = [entry for entry in listed if os.fsdecode(entry[2]) in paths]
    blobs = io.BytesIO(ask("cat-file", "--batch", given=b"".join(e[1] + b"\n" for e in wanted)))
    for mode, _, path in wanted:
        if not (size := blobs.readline().rpartition(b" ")[2].strip()).isdigit():
            raise NoAnswer("a file of its first commit is missing")
        yield os.fsdecode(path), _forms(mode, blobs.read(int(size) + 1)[:-1])


def _before(commit: str, since: datetime, folder: Path, ask: Callable[..., bytes]) -> str:
    """It, or its nearest ancestor that was made by then."""
    second = int(since.timestamp())
    line = ask("rev-list", "--first-parent", "--timestamp", f"--min-age={second}", "-n20", commit)
    for at, name in map(str.split, line.decode().splitlines()):
        if int(at) < second:
            return name
        # Git's dates are whole seconds. The time of a commit's own file is finer.
        own = ask("rev-parse", "--git-path", f"objects/{name[:2]}/{name[2:]}")
        if _older(folder / os.fsdecode(own.rstrip(b"\n")), since):
            return name
    raise NoAnswer("all of its commits are newer than the task")


def _forms(mode: bytes, content: bytes) -> list[str]:
    if mode == _LINK:
        return [f"link:{os.fsdecode(content)}"]
    hashes = [sha256(form).hexdigest() for form in (content, content.replace(b"\n", b"\r\n"))]
    return [pointer[1].decode(), *hashes] if (pointer := _LFS.match(content)) else hashes
