"""Which changes to a workspace forbid completion, and which are only to be named beside it."""

import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from toedac.domain.checkpoint import Manifest, changes
from toedac.domain.events import TargetFixed
from toedac.execution.guard.essence import MANIFESTS, essence, exclusions
from toedac.execution.guard.roles import Role
from toedac.execution.guard.signs import is_output
from toedac.execution.guard.tree import Tree
from toedac.execution.patterns import literal
from toedac.execution.workspace import Workspace, is_own
from toedac.execution.workspace.listing import CACHES
from toedac.storage.files.checkouts import in_tucked_worktree

# A new part of a project brings these along, and a build writes them.
_OF_A_PACKAGE = {*MANIFESTS, "Makefile", "makefile", "tsconfig.json"}
_EXCLUDE = ".git/info/exclude"


class Changes(NamedTuple):
    """Each maps a manifest's key to "added", "changed" or "deleted"."""

    protected: dict[str, str]
    doubtful: dict[str, str]


def compare(
    workspace: Workspace, start: TargetFixed, before: Manifest, after: Manifest, delegated: bool
) -> Changes:
    """``after`` must be the workspace as it is now. Checkers count only if ``delegated``."""
    judge, found = _Judge(workspace, start, before, after), Changes({}, {})
    for key, how in changes(before, after).items():
        if CACHES.isdisjoint(key.split("/")):
            role = judge.role(key, how, delegated)
            if role != "subject" and not in_tucked_worktree(workspace.folder, workspace.path(key)):
                (found.protected if role == "checker" else found.doubtful)[key] = how
    heeded = delegated and workspace.patterns(start.watched).match(".gitignore")
    if heeded and start.essences.get(_EXCLUDE, "") != exclusions(workspace.folder):
        found.doubtful[_EXCLUDE] = "changed"
    return found


def essences(workspace: Workspace, manifest: Manifest, scripts: Collection[str]) -> dict[str, str]:
    tree = Tree(workspace.folder)
    keys = (key for key in manifest if key.rpartition("/")[2] in MANIFESTS)
    found = {key: essence(workspace.folder / workspace.path(key), tree, scripts) for key in keys}
    found[_EXCLUDE] = exclusions(workspace.folder) or None
    return {key: digest for key, digest in found.items() if digest is not None}


class _Judge:
    def __init__(
        self, workspace: Workspace, start: TargetFixed, before: Manifest, after: Manifest
    ) -> None:
        self._workspace, self._start, self._before, self._after = workspace, start, before, after
        self._owners = workspace.patterns(start.protect)
        self._checkers = workspace.patterns(start.checkers)
        self._watched = workspace.patterns(start.watched)
        self._placed = workspace.patterns([p for p in start.checkers if "/" in p.rstrip("/")])
        self._watched_here = workspace.patterns([p for p in start.watched if p[0] in "/!"])

    def role(self, key: str, how: str, delegated: bool) -> Role:
        path = self._workspace.path(key)
        if self._owners.match(path):
            return "checker"
        if not delegated or not is_own(path):
            return "subject"
        if self._checkers.match(path):
            role = "checker" if self._placed.match(path) else self._by_name(key, how)
            return "unsure" if role == "checker" and self._means_the_same(key) else role
        module = path.removesuffix("/__init__.py").removesuffix(".py")
        if how == "added" and module != path and module in sys.stdlib_module_names:
            return "unsure"  # `python -m` would load it in place of the library's.
        output = is_output(path) and literal(path) not in self._start.watched
        if output and (how == "added" or self._is_ignored(key)):
            return "subject"
        # One more test is no doubt, but one that is changed or gone is.
        watched = self._watched_here if how == "added" else self._watched
        return "unsure" if watched.match(path) else "subject"

    def _means_the_same(self, key: str) -> bool:
        then = self._start.essences.get(key, None if key in self._before else "")
        file = self._workspace.folder / self._workspace.path(key)
        now = essence(file, Tree(self._workspace.folder), self._start.scripts)
        return then is not None and then == now

    def _by_name(self, key: str, how: str) -> Role:
        """Settings that no check was seen to read bear on the files beside and below them."""
        folder, _, name = key.rpartition("/")
        output = is_output(key)
        if not folder or folder in self._inhabited:
            return "unsure" if output and name in _OF_A_PACKAGE else "checker"
        if name == "conftest.py":  # From any folder that pytest enters, it steers the whole run.
            entered = not any(p in ("build", "dist") or p[0] == "." for p in folder.split("/"))
            copy = how == "deleted" or self._after[key] in self._before.values()
            if output and copy and (how == "added" or self._is_ignored(key)):
                return "subject"
            if not entered:  # Unless its settings say otherwise.
                return "subject" if self._is_ignored(key) else "unsure"
            loaded = self._checkers.match("_pytest/") or folder in self._unignored
            return "checker" if loaded else "unsure"
        ignored = self._is_ignored(key)
        if output:
            return "subject" if ignored else "unsure"
        if how == "added":
            return "subject" if ignored else "unsure" if name in _OF_A_PACKAGE else "checker"
        rules = (str(place / ".gitignore") for place in PurePosixPath(key).parents)
        hidden = any(self._before.get(rule) != self._after.get(rule) for rule in rules)
        return "unsure" if ignored and how == "changed" and not hidden else "checker"

    def _is_ignored(self, key: str) -> bool:
        """Whether all that is left of its folder is ignored."""
        return key.rpartition("/")[0] not in self._unignored

    @cached_property
    def _inhabited(self) -> set[str]:
        """The folders that held any of the project's other files at the start."""
        path = self._workspace.path
        return _folders([key for key in self._before if not self._checkers.match(path(key))])

    @cached_property
    def _unignored(self) -> set[str]:
        return _folders(self._workspace.walk().unignored)


def _folders(keys: list[str]) -> set[str]:
    found = set()
    for key in keys:
        while (key := key.rpartition("/")[0]) and key not in found:
            found.add(key)
    return found
