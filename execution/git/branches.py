"""Making a worktree for a task, and committing its work there. No hook runs."""

import fcntl
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from toedac.domain.errors import BadInput
from toedac.domain.text import pack_path, shorten, unpack_path
from toedac.domain.worktree import Commit, Worktree
from toedac.execution.git import NoAnswer, git
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.secrets.vault import Vault
from toedac.execution.workspace import is_own
from toedac.execution.workspace.listing import CACHES
from toedac.storage.files.checkouts import root_of

_SECONDS = 1800
_LARGEST_READ = 2**24
_LITTER = ("*.py[co]", "*.egg-info/", ".coverage", ".coverage.*", ".DS_Store", *sorted(CACHES))
_NOBODY = ("-c", "user.name=toedac", "-c", "user.email=toedac@localhost")


def checkout_of(workspace: Path) -> Path:
    if (root := root_of(workspace)) is None:
        raise BadInput(f"--worktree needs a git repository, and {workspace} is in none")
    return root


def add_worktree(checkout: Path, folder: Path, branch: str) -> Worktree:
    """A branch that exists is taken as it is. A new one begins at the checkout's commit."""
    ask = partial(_ask, checkout)
    try:
        kept = ask("rev-parse", "-q", "--verify", f"refs/heads/{branch}")
        if not (base := kept or ask("rev-parse", "-q", "--verify", "HEAD")):
            raise BadInput(f"--worktree needs a commit to start from, and {checkout} has none yet")
        where = ("-f", str(folder), branch) if kept else ("-b", branch, str(folder), base)
        with _alone(checkout / ask("rev-parse", "--git-common-dir")):
            ask("worktree", "add", "-q", *where)
        git_dir = _ask(folder, "rev-parse", "--absolute-git-dir")
    except NoAnswer as error:
        raise BadInput(f"git cannot make a worktree of {checkout}: {error}") from None
    places = {"folder": str(folder), "git_dir": git_dir, "checkout": str(checkout)}
    return Worktree(branch=branch, base=base, **{k: pack_path(v) for k, v in places.items()})


def as_it_stands(worktree: Worktree) -> Worktree:
    """For the next task in it."""
    try:
        return worktree.model_copy(update={"base": _within(worktree)("rev-parse", "HEAD")})
    except NoAnswer as error:
        raise BadInput(f"git cannot read {worktree.folder}: {error}") from None


def remove_worktree(worktree: Worktree) -> None:
    """With its branch, for a task that was never stored."""
    checkout = Path(unpack_path(worktree.checkout))
    with suppress(NoAnswer):
        _ask(checkout, "worktree", "remove", "--force", unpack_path(worktree.folder))
        _ask(checkout, "branch", "-D", worktree.branch)


def not_in_worktrees(checkout: Path) -> tuple[list[str], list[str]]:
    """The checkout's uncommitted files, and its ignored ones."""
    try:
        told = _ask(checkout, "status", "--porcelain", "-z", "--no-renames", "--ignored")
    except NoAnswer as error:
        raise BadInput(f"git cannot read {checkout}: {error}") from None
    entries, litter = [entry for entry in told.split("\0") if entry], Patterns(_LITTER)
    kept = [entry for entry in entries if not litter.match(entry[3:])]
    return [e[3:] for e in kept if e[0] != "!"], [e[3:] for e in kept if e[0] == "!"]


def commit_work(
    worktree: Worktree, message: str, vault: Vault, withheld: Container[str] = ()
) -> Commit:
    """On top of whatever an agent has committed. Doing it again adds nothing.

    The ``withheld`` files hold a secret, though the vault may not know it.
    """
    folder, branch = Path(unpack_path(worktree.folder)), f"refs/heads/{worktree.branch}"
    ask = _within(worktree)
    try:
        head = ask("rev-parse", "--verify", "HEAD")
        ask("reset", "-q")
        listing = partial(ask, "ls-files", "-z", "--exclude-standard")
        litter = Patterns(_LITTER)
        new = [p for p in listing("--others").split("\0") if is_own(p) and not litter.match(p)]
        paths, left_out = [], {}
        for path, tracked in (
            *((path, True) for path in listing("--modified").split("\0") if path),
            *((path, False) for path in new if path),
        ):
            before = partial(ask, "cat-file", "blob", f"HEAD:{path}") if tracked else None
            if why := "secret" if path in withheld else _unfit(folder, path, before, vault):
                left_out[vault.mask(pack_path(path))] = why
            else:
                paths.append(path)
        given = "".join(f"{path}\0" for path in paths)
        ask("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=given)
        tree = ask("write-tree")
        same = tree == ask("rev-parse", "HEAD^{tree}")
        told = message.splitlines()[-1] in ask("cat-file", "commit", head)
        if not (same and (head == worktree.base or told)):
            head = ask(*_identity(ask), "commit-tree", "-p", head, tree, given=message)
        ask("update-ref", "-m", "toedac: completed", branch, head)
        ask("symbolic-ref", "HEAD", branch)
    except NoAnswer as error:
        return Commit(error=shorten(vault.scrub(str(error)), 500))
    return Commit(hash=None if head == worktree.base else head, left_out=left_out or None)


def _unfit(folder: Path, path: str, before: partial[str] | None, vault: Vault) -> str | None:
    """A secret that the repository has already keeps no file out."""
    place = folder / path
    if path.endswith("/"):
        return "a repository of its own"
    if place.is_symlink() or not place.is_file():
        return None
    if before is None and (Patterns(SECRET_FILES).match(path) or vault.mask(path) != path):
        return "secret"
    with suppress(OSError), place.open("rb") as file:  # Git tells of one that cannot be read.
        if vault.finds_secret(content := file.read(_LARGEST_READ)):
            old = set(os.fsencode(before()).splitlines()) if before else set()
            added = (line for line in content.splitlines() if line not in old)
            return "secret" if vault.finds_secret(b"\n".join(added)) else None
    return None


def _identity(ask: partial[str]) -> tuple[str, ...]:
    try:
        for role in ("AUTHOR", "COMMITTER"):
            ask("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")
    except NoAnswer:
        return _NOBODY
    return ()


def _within(worktree: Worktree) -> partial[str]:
    folder, git_dir = Path(unpack_path(worktree.folder)), unpack_path(worktree.git_dir)
    return partial(_ask, folder, f"--git-dir={git_dir}")


def _ask(root: Path, *words: str, given: str = "") -> str:
    told = git(root, root, root, *words, given=os.fsencode(given), seconds=_SECONDS)
    return os.fsdecode(told).removesuffix("\n")


@contextmanager
def _alone(repository: Path) -> Iterator[None]:
    """Git stumbles over a worktree that another git has only half made."""
    held = os.open(repository, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield
    finally:
        os.close(held)
