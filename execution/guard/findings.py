"""What following the checks has found, and the patterns that come of it."""

import glob
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from toedac.execution.guard.goal import Goal
from toedac.execution.guard.roles import Role
from toedac.execution.guard.signs import is_output
from toedac.execution.guard.tools import CHECKER_FILES
from toedac.execution.guard.tree import Tree
from toedac.execution.patterns import Patterns, literal

_WEIGHTS = ("subject", "unsure", "checker")
_COMPILED = (".ts", ".tsx", ".c", ".cc", ".cpp", ".go", ".rs", ".in")
_MAKEFILE_SOURCES = ("Makefile.in", "Makefile.am", "Makefile.PL", "CMakeLists.txt", "config.status")


@dataclass
class Findings:
    tree: Tree
    goal: Goal
    roles: dict[str, Role] = field(default_factory=dict)
    """By path."""
    settings: dict[str, Role] = field(default_factory=dict)
    """By pattern."""
    ran: list[str] = field(default_factory=list)
    """The scripts that exist."""
    scripts: set[str] = field(default_factory=set)
    """The names of the package scripts that run."""
    written: dict[Path, bool] = field(default_factory=dict)
    """What the owner's commands write, and whether a check does so itself."""
    configured: set[Path] = field(default_factory=set)
    """Folders whose Makefiles the owner's commands generate."""
    ordered: set[str] = field(default_factory=set)
    """A missing Makefile or the like, which a check needs and the goal asks for."""
    built: bool = False
    """Whether a command so far may have built something."""

    def add(self, path: Path, role: Role) -> Role:
        """Returns the role that it has after all, since what is generated is no checker."""
        name = self.tree.name(path)
        if name is None or name == ".":
            return "subject"
        role = min(role, self._if_generated(path, name) or role, key=_WEIGHTS.index)
        known = self.roles.get(name)
        if known != "checker" and not (known == "unsure" and role == "subject"):
            self.roles[name] = role
        return role

    def add_patterns(self, patterns: Iterable[str], role: Role) -> None:
        for pattern in patterns:
            if self.settings.get(pattern) != "checker":
                self.settings[pattern] = role

    def _if_generated(self, path: Path, name: str) -> Role | None:
        there = self.tree.has(path)
        if self.written.get(path):
            output = is_output(name) or (self.built and not path.suffix)
            return self._as_output(name) if output else "unsure"
        if path in self.written and not there:
            return "unsure"  # By the plan, and an agent may have been at it since.
        if self._is_configured(path):
            return self._as_output(name) if is_output(name) else "unsure"
        if not self.built:
            return None
        binary = "\0" in self.tree.text(path) if there else not path.suffix
        compiled = (binary and path.name[0] != "." and "akefile" not in name) or self._has_source(
            path
        )
        if not is_output(name):
            return "unsure" if compiled else None
        if not there:
            return "unsure" if path.suffix in (".sh", ".py") else "subject"
        if compiled:
            return self._as_output(name)
        return "unsure" if path.suffix not in (".sh", ".py") and self.tree.ignores(name) else None

    def _as_output(self, name: str) -> Role:
        """Of a file that a check rewrites. One that the project keeps is still named."""
        kept = self.tree.has(self.tree.folder / name) and not self.tree.ignores(name)
        return "unsure" if kept else "subject"

    def _has_source(self, path: Path) -> bool:
        """Beside it or, for dist/a.js, at src/a.ts and the like."""
        tree = self.tree
        if path.suffix not in ("", ".js", ".cjs", ".mjs"):
            return False
        sources = [path.with_suffix(end) for end in _COMPILED]
        for depth in range(4) if is_output(tree.name(path) or "") else ():
            like = tree.glob(tree.folder, f"{'*/' * depth}{glob.escape(path.stem)}.*")
            own = (file for file in like if not is_output(tree.name(file) or ""))
            sources += (file for file in own if file.suffix in (*_COMPILED, path.suffix))
        return any(map(tree.has, sources))

    def _is_configured(self, path: Path) -> bool:
        if path.name == "Makefile" and self.tree.has(path.with_name("CMakeCache.txt")):
            return True
        if self.configured.isdisjoint(path.parents):
            return False
        if path.name == "Makefile":
            sources = (path.with_name(name) for name in _MAKEFILE_SOURCES)
            return not self.tree.has(path) or any(map(self.tree.has, sources))
        return path.suffix in (".mk", ".mak") and ("config" in path.name or not self.tree.has(path))

    def patterns(self, earlier: Collection[str]) -> tuple[list[str], list[str]]:
        """Those that block and those that are only named.

        A checker among the ``earlier`` stays one while a check reaches it, however it reads now.
        """
        named = [*CHECKER_FILES, *(p for p, role in self.settings.items() if role == "checker")]
        general = Patterns(named)
        self._note_the_owners_own(general)
        roles = {literal(name): role for name, role in self.roles.items()}
        roles |= {pattern: "checker" for pattern in roles if pattern in earlier}
        freed = [
            f"!{literal(name)}"
            for name in self.roles
            if roles[literal(name)] != "checker" and general.match(name) and self._may_free(name)
        ]
        for folder in sorted(filter(None, map(self.tree.name, self.configured))):
            freed.append(f"!{'' if folder == '.' else literal(folder)}/**/Makefile")
        sure = [pattern for pattern, role in roles.items() if role == "checker"]
        unsure = [p for p, role in (self.settings | roles).items() if role == "unsure"]
        return [*dict.fromkeys((*named, *freed)), *sure], unsure

    def _note_the_owners_own(self, general: Patterns) -> None:
        """Settings that the owner's commands write, or that the goal asks for."""
        for path in self.written:
            if general.match(self.tree.name(path) or ""):
                self.add(path, "checker")
        for name in self.goal.files():
            if general.match(name) and self.is_asked_for(name):
                self.roles[name] = "unsure"

    def is_asked_for(self, name: str) -> bool:
        """Of settings. No goal frees code, or a file that is always protected: that takes `!`."""
        asked = self.goal.asks_for(name) and not name.endswith(".py")
        return asked and not Patterns(CHECKER_FILES).match(name)

    def _may_free(self, name: str) -> bool:
        path = self.tree.folder / name
        generated = path in self.written or self._is_configured(path)
        return generated or name in self.ordered or self.is_asked_for(name)
