"""What a workspace ignores: git's word in a repository, and the ignore files' elsewhere.

Paths are relative to the workspace, and a folder's ends with a slash.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from pathspec import PathSpec

from toedac.execution.git import NoAnswer, git
from toedac.execution.patterns import compiled
from toedac.experience.checkouts import root_of


class Ignores(Protocol):
    def ignores(self, path: str) -> bool: ...

    def entering(self, prefix: str) -> "Ignores": ...


def ignores_at(workspace: Path, prefix: str, outer: Ignores | None, doubts: list[str]) -> Ignores:
    """The rules within a folder. ``outer`` are those around it, and None for the workspace."""
    folder = workspace / prefix
    place = folder if outer else Path(os.path.realpath(folder))
    # Within the workspace, only a repository of the folder's own brings new rules.
    root = root_of(place) if not outer or os.path.lexists(place / ".git") else None
    if root is None:
        return (outer or _Files(workspace)).entering(prefix)
    try:
        repository = _Repository(workspace, prefix, root)
        # A scratch folder that a repository ignores as a whole is no part of it.
        if root == place or repository.has_files or not repository.ignored_among(["."]):
            return repository
    except NoAnswer as error:
        if isinstance(outer, _Repository) and outer.lists_under(prefix):
            return outer  # That .git is no repository.
        doubts.append(f"git cannot say what {root} ignores, so its ignore files were read: {error}")
    inherited = outer.rules if isinstance(outer, _Files) else ()
    return _Files(workspace, (*inherited, *_rules_above(place, prefix, root))).entering(prefix)


class _Repository:
    def __init__(self, workspace: Path, prefix: str, root: Path) -> None:
        self._workspace, self._prefix, self._root = workspace, prefix, root
        # Only what is listed is kept, so a file that appears a moment later cannot slip in.
        self._kept: set[str] = set()
        for name in self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
            name = name.rstrip("/")
            while name and name not in self._kept:
                self._kept.add(name)
                name = name.rpartition("/")[0]
        self.has_files = bool(self._kept)

    def entering(self, prefix: str) -> Ignores:
        return self

    def ignores(self, path: str) -> bool:
        name = path.removeprefix(self._prefix).rstrip("/")
        return name not in self._kept and (not path.endswith("/") or name in self._ignored_folders)

    def lists_under(self, folder: str) -> bool:
        return any(name.startswith(folder.removeprefix(self._prefix)) for name in self._kept)

    @cached_property
    def _ignored_folders(self) -> set[str]:
        """Git lists a folder too if it merely holds nothing but ignored files."""
        with suppress(NoAnswer):
            names = self._git("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
            return self.ignored_among([name[:-1] for name in names if name.endswith("/")])
        return set()

    def ignored_among(self, names: list[str]) -> set[str]:
        asked = "".join(f"./{name}\0" for name in names)
        found = names and self._git("check-ignore", "-z", "--stdin", "--no-index", given=asked)
        return {name.removeprefix("./") for name in found}

    def _git(self, *words: str, given: str = "") -> list[str]:
        folder = self._workspace / self._prefix
        printed = git(self._root, self._workspace, folder, *words, given=os.fsencode(given))
        return os.fsdecode(printed).split("\0")[:-1]


class _Rule(NamedTuple):
    spec: PathSpec  # type: ignore[type-arg]
    line: str
    prefix: str
    """Where in the workspace it starts to apply."""
    lead: str = ""
    """The way there from the ignore file's folder, if that lies above."""

    def verdict(self, path: str) -> bool | None:
        """About the path itself: pathspec alone would let `!app/` bring back all below it."""
        path = self.lead + path.removeprefix(self.prefix)
        shape, depth = self.line.rstrip().rstrip("/"), path.rstrip("/").count("/")
        if "/" not in shape:
            path = path.split("/", depth)[-1]
        elif "**" not in shape and shape.lstrip("!").lstrip("/").count("/") != depth:
            return None
        return self.spec.check_file(path.replace("\n", " ")).include


class _Files(NamedTuple):
    workspace: Path
    rules: tuple[_Rule, ...] = ()

    def entering(self, prefix: str) -> Ignores:
        found = _rules_in(self.workspace / prefix / ".gitignore", prefix)
        return _Files(self.workspace, (*self.rules, *found))

    def ignores(self, path: str) -> bool:
        verdicts = (rule.verdict(path) for rule in reversed(self.rules))
        return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules_above(folder: Path, prefix: str, root: Path) -> Iterator[_Rule]:
    """A repository's rules from outside the folder, but for those that ignore it as a whole."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
    files = [(root, settings / "git/ignore"), (root, root / ".git/info/exclude")]
    files += [(up, up / ".gitignore") for up in reversed(folder.parents) if up.is_relative_to(root)]
    for base, file in files:
        lead = "".join(f"{part}/" for part in folder.relative_to(base).parts)
        for rule in _rules_in(file, prefix):
            if not lead or not rule.spec.match_file(f"{lead}\1"):  # Only `*` matches that name.
                yield rule._replace(lead=lead)


def _rules_in(file: Path, prefix: str) -> list[_Rule]:
    try:
        text = file.read_text("utf-8-sig", "surrogateescape") if file.is_file() else ""
    except OSError:
        return []
    return [_Rule(spec, line, prefix) for line, spec in _compiled(text)]


@lru_cache(maxsize=256)
def _compiled(text: str) -> list[tuple[str, PathSpec]]:  # type: ignore[type-arg]
    lines = (line for line in text.split("\n") if line.strip() and not line.startswith("#"))
    lines = (line + "/*" * line.endswith("/**") for line in lines)  # Not the folder itself.
    return [(line, spec) for line in lines if (spec := compiled(line))]
