"""Moving a new task into a worktree of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from toedac.app import App
from toedac.domain.commands import CreateTask
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, at_most, clean, pack_path, unpack_path
from toedac.domain.worktree import Worktree
from toedac.execution.git.branches import (
    add_worktree,
    as_it_stands,
    checkout_of,
    not_in_worktrees,
    remove_worktree,
)
from toedac.execution.secrets.vault import Vault
from toedac.storage.files.checkouts import own_worktrees

_NAMED = 5


def going_on_in(state: TaskState) -> Path:
    """Its workspace; or, if its worktree has been removed, what that was made from."""
    workspace, worktree = Path(unpack_path(state.workspace)), state.worktree
    if worktree is None or _is_there(worktree):
        return workspace
    return unpack_path(worktree.checkout) / workspace.relative_to(unpack_path(worktree.folder))


@contextmanager
def placed(
    app: App, creation: CreateTask, vault: Vault, wanted: Worktree | bool
) -> Iterator[CreateTask]:
    """In a worktree, if one is ``wanted``. A new one goes again unless the task gets stored."""
    if wanted is False:
        yield creation
        return
    if wanted is not True and _is_there(wanted):
        app.notice(f"going on on the branch {wanted.branch}, in {wanted.folder}")
        yield replace(creation, worktree=as_it_stands(wanted))
        return
    checkout, short = checkout_of(Path(unpack_path(creation.workspace))), creation.task[:SHORT_ID]
    words = re.findall("[a-z0-9]+", creation.spec.target.goal.lower())[:5]
    branch = f"toedac/{'-'.join(words)[:40].strip('-') or 'task'}-{short}"
    folder = own_worktrees(app.home) / f"{checkout.name}-{short}"
    if wanted is not True:
        branch, folder = wanted.branch, Path(unpack_path(wanted.folder))
    warnings = list(_what_it_lacks(creation, checkout))
    worktree = add_worktree(checkout, folder, branch)
    try:
        moved = _moved(creation, checkout, worktree)
        for warning in warnings:
            app.notice(f"warning: {vault.mask(clean(warning))}")
        app.notice(f"working on the branch {branch}, in {worktree.folder}")
        yield moved
    except BaseException:
        if wanted is True and not any(app.log.entries(creation.task)):
            remove_worktree(worktree)
        raise


def _is_there(worktree: Worktree) -> bool:
    return Path(unpack_path(worktree.folder)).is_dir()


def _moved(creation: CreateTask, checkout: Path, worktree: Worktree) -> CreateTask:
    def there(packed: str) -> str:
        folder = Path(unpack_path(packed))
        if not folder.is_relative_to(checkout):
            return packed
        folder = unpack_path(worktree.folder) / folder.relative_to(checkout)
        folder.mkdir(parents=True, exist_ok=True)  # Git may track nothing in it.
        return pack_path(str(folder))

    library = {
        name: child.model_copy(update={"workspace": there(child.workspace)})
        for name, child in creation.library.items()
    }
    return replace(
        creation, workspace=there(creation.workspace), library=library, worktree=worktree
    )


def _what_it_lacks(creation: CreateTask, checkout: Path) -> Iterator[str]:
    uncommitted, ignored = not_in_worktrees(checkout)
    read = {creation.source, *(child.source for child in creation.library.values())}
    if names := [path for path in uncommitted if pack_path(str(checkout / path)) not in read]:
        yield f"your uncommitted changes are not in the worktree: {_some(names)}"
        if creation.heritage:
            yield "earlier work of this thread that you have not committed is missing there too"
    if ignored:
        yield f"the worktree lacks what git ignores, unless the task makes it: {_some(ignored)}"
    if (checkout / ".gitmodules").exists():
        yield "the worktree's submodules are empty until `git submodule update --init` runs there"
    children = creation.library.items()
    folders = {name: Path(unpack_path(child.workspace)) for name, child in children}
    if names := [name for name, folder in folders.items() if not folder.is_relative_to(checkout)]:
        yield f"{_some(names)} will run outside the worktree"
    specs = (creation.spec, *(child.spec for _, child in children))
    if any(re.search(rf"{re.escape(str(checkout))}(?![\w.-])", s.model_dump_json()) for s in specs):
        yield f"the task names {checkout}, and so may change your checkout"


def _some(names: list[str]) -> str:
    return ", ".join(at_most(_NAMED, names))
