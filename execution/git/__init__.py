"""Asking git about a repository that an agent can write to."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from toedac.storage.files.checkouts import root_of

# An agent can write the repository's settings, and git runs here outside any sandbox. These are
# the ways in which they make a listing start a program; the last is a partial clone's fetch.
_INERT = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_KEPT = ("GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_")
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class NoAnswer(Exception):
    """Git is missing, or cannot or will not read the repository."""


def git(
    root: Path, workspace: Path, folder: Path, *words: str, given: bytes = b"", seconds: float = 30
) -> bytes:
    """What it prints in ``folder`` of the checkout ``root``. No program of the workspace runs."""
    outside = (
        place
        for place in map(Path, os.get_exec_path())
        if place.is_absolute() and not place.is_relative_to(workspace)
    )
    if not (program := shutil.which("git", path=os.pathsep.join(map(str, outside)))):
        raise NoAnswer("it is not installed")
    # Under a git hook, GIT_DIR and its like name another repository.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT)
    }
    try:
        ran = subprocess.run(
            [program, *_INERT, f"--work-tree={root}", *words],
            cwd=folder,
            env=environment | _NO_FETCH | {"GIT_CEILING_DIRECTORIES": str(root.parent)},
            input=given,
            capture_output=True,
            timeout=seconds,
            start_new_session=True,  # Ctrl-C is for the runner.
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoAnswer(str(error)) from None
    if ran.returncode not in (0, 1):  # With 1, check-ignore says that nothing is ignored.
        raise NoAnswer(ran.stderr.decode(errors="replace").partition("\n")[0])
    return ran.stdout


def head_of(folder: Path, mask: Callable[[str], str]) -> tuple[str | None, str | None]:
    """The commit that is checked out there, and its branch. It starts one process at most."""
    if not (root := root_of(folder)):
        return None, None
    words = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    try:
        commit, name = git(root, folder, folder, *words, seconds=5).split(b"\n")[:2]
    except (NoAnswer, ValueError):  # As before the first commit.
        return None, None
    branch = name.decode(errors="replace").partition("refs/heads/")[2]
    return commit.decode(), mask(branch) or None


def commits_between(folder: Path, old: str, new: str) -> list[list[tuple[str, bytes]]]:
    """Hashes and subjects, newest first: of those that only ``old`` has, and only ``new``."""
    if not (root := root_of(folder)):
        raise NoAnswer("the folder is in no repository")
    words = ("log", "-z", "--no-show-signature", "--left-right", "--format=%m%H %s")
    told = git(root, root, root, *words, "--encoding=UTF-8", f"{old}...{new}", "--").split(b"\0")
    commits = [line.partition(b" ") for line in told]
    return [
        [(name[1:].decode(), subject) for name, _, subject in commits if name.startswith(side)]
        for side in (b"<", b">")
    ]
