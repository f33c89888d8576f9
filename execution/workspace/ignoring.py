"""What a workspace ignores: git's word in a repository, and the ignore files' elsewhere.

Paths are relative to the workspace, and a folder's ends with a slash.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import filterfalse, groupby
from pathlib import Path
from typing import NamedTuple, Protocol

from pathspec import PathSpec

from toedac.domain.errors import BadInput
from toedac.domain.text import plain_lines
from toedac.execution.git import NoAnswer, git
from toedac.execution.patterns import Patterns, compiled
from toedac.storage.files.bounded import IGNORE_FILE, read_path
from toedac.storage.files.checkouts import root_of
from toedac.storage.files.decoding import decode

_ASKED_AT_ONCE = 10_000


class Ignores(Protocol):
    def ignores(self, path: str) -> bool: ...

    def surely_keeps(self, path: str) -> bool:
        """Starts no program."""

    def among(self, paths: list[str], heed: Callable[[], None]) -> set[str]:
        """The ignored ones. No folder that it surely keeps may be asked about."""

    def entering(self, prefix: str) -> "Ignores": ...


def ignores_at(workspace: Path, prefix: str, outer: Ignores | None, doubts: list[str]) -> Ignores:
    """The rules within a folder. ``outer`` are those around it, and None for the workspace."""
    folder = workspace / prefix
    place = folder if outer else Path(os.path.realpath(folder))
    # Within the workspace, only a repository of the folder's own brings new rules.
    root = root_of(place) if not outer or os.path.lexists(place / ".git") else None
    if root is None:
        return (outer or _Files(workspace, doubts)).entering(prefix)
    try:
        repository = _Repository(workspace, prefix, root, doubts)
        # A scratch folder that a repository ignores as a whole is no part of it.
        if root == place or repository.has_files or not repository.matched(["."]):
            return repository
    except NoAnswer as error:
        if isinstance(outer, _Repository) and outer.lists_under(prefix):
            return outer  # That .git is no repository.
        doubts.append(f"git cannot say what {root} ignores, so its ignore files were read: {error}")
    inherited = outer.rules if isinstance(outer, _Files) else ()
    rules = (*inherited, *_rules_above(place, prefix, root, doubts))
    return _Files(workspace, doubts, rules).entering(prefix)


class _Repository:
    def __init__(self, workspace: Path, prefix: str, root: Path, doubts: list[str]) -> None:
        self._workspace, self._prefix, self._root, self._doubts = workspace, prefix, root, doubts
        # To list the others too, git would go through the whole tree, as our caller does anyway.
        names = self._git("ls-files", "-z", "--cached")
        self._in_order = sorted([prefix + name for name in names] if prefix else names)
        self._tracked = set(self._in_order)
        self.has_files = bool(names)

    def entering(self, prefix: str) -> Ignores:
        return self

    def ignores(self, path: str) -> bool:
        return not self.surely_keeps(path) and bool(self.among([path], lambda: None))

    def surely_keeps(self, path: str) -> bool:
        if path.endswith("/"):
            place = bisect_left(self._in_order, path)
            if place < len(self._in_order) and self._in_order[place].startswith(path):
                return True
        return path.removesuffix("/") in self._tracked

    def among(self, paths: list[str], heed: Callable[[], None]) -> set[str]:
        untracked, found = list(filterfalse(self._tracked.__contains__, paths)), set[str]()
        try:
            for start in range(0, len(untracked), _ASKED_AT_ONCE):
                heed()
                some = untracked[start : start + _ASKED_AT_ONCE]
                names = {path.removeprefix(self._prefix).removesuffix("/"): path for path in some}
                found.update(names[name] for name in self.matched(list(names)) if name in names)
        except NoAnswer as error:
            self._doubts.append(
                f"git cannot say what {self._root} ignores, so what it does not track is left "
                f"out: {error}"
            )
            return set(untracked)
        return found

    def lists_under(self, folder: str) -> bool:
        inner = folder.removeprefix(self._prefix)
        with suppress(NoAnswer):
            names = self._git("ls-files", "-z", "-co", "--exclude-standard", f":(literal){inner}")
            return any(name.startswith(inner) and name != inner for name in names)
        return False

    def matched(self, names: list[str]) -> set[str]:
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


class _Files:
    def __init__(self, workspace: Path, doubts: list[str], rules: tuple[_Rule, ...] = ()) -> None:
        self.workspace, self.doubts, self.rules = workspace, doubts, rules

    def entering(self, prefix: str) -> Ignores:
        found = _rules_in(self.workspace / prefix / ".gitignore", prefix, self.doubts)
        return _Files(self.workspace, self.doubts, (*self.rules, *found))

    def surely_keeps(self, path: str) -> bool:
        return not self.ignores(path)

    def among(self, paths: list[str], heed: Callable[[], None]) -> set[str]:
        found = set()
        for path in paths if self.rules else ():
            heed()
            if self.ignores(path):
                found.add(path)
        return found

    @cached_property
    def _sieves(self) -> list[tuple[str, str, Patterns, Patterns]]:
        """For each ignore file, its rules for names and for paths, to try them all at once."""
        sieves = []
        for (prefix, lead), rules in groupby(self.rules, lambda rule: (rule.prefix, rule.lead)):
            lines = tuple(rule.line for rule in rules if not rule.line.startswith("!"))
            sieves.append((prefix, lead, *_sieve(lines)))
        return sieves

    def ignores(self, path: str) -> bool:
        name = path[path.rfind("/", 0, -1) + 1 :]
        for prefix, lead, names, paths in self._sieves:
            if names.may_match(name) or paths.may_match(lead + path.removeprefix(prefix)):
                break
        else:
            return False
        verdicts = (rule.verdict(path) for rule in reversed(self.rules))
        return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules_above(folder: Path, prefix: str, root: Path, doubts: list[str]) -> Iterator[_Rule]:
    """A repository's rules from outside the folder, but for those that ignore it as a whole."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
    files = [(root, settings / "git/ignore"), (root, root / ".git/info/exclude")]
    files += [(up, up / ".gitignore") for up in reversed(folder.parents) if up.is_relative_to(root)]
    for base, file in files:
        lead = "".join(f"{part}/" for part in folder.relative_to(base).parts)
        for rule in _rules_in(file, prefix, doubts):
            if not lead or not rule.spec.match_file(f"{lead}\1"):  # Only `*` matches that name.
                yield rule._replace(lead=lead)


def _rules_in(file: Path, prefix: str, doubts: list[str]) -> list[_Rule]:
    if not os.path.isfile(file):  # noqa: PTH113  Path.is_file can raise.
        return []
    try:
        text = plain_lines(decode(read_path(file, IGNORE_FILE), "utf-8", "surrogateescape"))
    except BadInput as error:
        doubts.append(f"an ignore file is not heeded: {error}")
        return []
    return [_Rule(spec, line, prefix) for line, spec in _compiled(text)]


@lru_cache(maxsize=256)
def _sieve(lines: tuple[str, ...]) -> tuple[Patterns, Patterns]:
    placed = [line for line in lines if "/" in line.rstrip().rstrip("/")]
    return Patterns([line for line in lines if line not in placed]), Patterns(placed)


@lru_cache(maxsize=256)
def _compiled(text: str) -> list[tuple[str, PathSpec]]:  # type: ignore[type-arg]
    lines = (line for line in text.split("\n") if line.strip() and not line.startswith("#"))
    lines = (line + "/*" * line.endswith("/**") for line in lines)  # Not the folder itself.
    return [(line, spec) for line in lines if (spec := compiled(line))]
