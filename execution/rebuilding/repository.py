"""A repository at a past commit, which borrows another's objects and has no way to change it."""

import os
import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path

from toedac.execution.git import NoAnswer, git

_SECONDS = 600


def objects_of(checkout: Path, commit: str) -> Path | None:
    """The folder of the repository's objects, if it still has that commit."""
    ask = partial(git, checkout, checkout, checkout)
    try:
        if not ask("rev-parse", "-q", "--verify", f"{commit}^{{commit}}"):
            return None
        return (checkout / _text(ask("rev-parse", "--git-path", "objects"))).resolve()
    except NoAnswer:
        return None


def lay_repository(
    root: Path, checkout: Path, objects: Path, commit: str, branch: str | None
) -> list[str]:
    """With the commit's index, its tags and the author's name, and no remote or hook.

    Returns the paths that it tracks. No file is written yet.
    """
    theirs, ours = partial(git, checkout, checkout, checkout), partial(git, root, root, root)
    hashing = _text(theirs("rev-parse", "--show-object-format"))
    ours("--git-dir=.git", "init", "-q", "--template=", f"--object-format={hashing}")
    (root / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    if (shallow := objects.with_name("shallow")).is_file():
        shutil.copy(shallow, root / ".git")
    made = "--format=create %(refname) %(objectname)"
    tags = theirs("for-each-ref", made, f"--merged={commit}", "refs/tags", seconds=_SECONDS)
    ours("update-ref", "--stdin", given=tags, seconds=_SECONDS)
    if branch:
        ours("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    ours("update-ref", *([] if branch else ["--no-deref"]), "HEAD", commit)
    for key in ("user.name", "user.email"):
        if value := _text(theirs("config", key)):
            ours("config", key, value)
    ours("read-tree", commit, seconds=_SECONDS)
    return os.fsdecode(ours("ls-files", "-z")).split("\0")[:-1]


def check_out(root: Path, paths: Collection[str]) -> None:
    names = os.fsencode("".join(f"{path}\0" for path in paths))
    git(root, root, root, "checkout-index", "-q", "-z", "--stdin", given=names, seconds=_SECONDS)


def _text(printed: bytes) -> str:
    return os.fsdecode(printed).rstrip("\n")
