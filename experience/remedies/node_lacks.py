"""What a failed Node command lacks, and whether an install would bring it."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from toedac.experience.fixes.slots import Flags, Values
from toedac.experience.manifests.files import is_file, table
from toedac.experience.manifests.known import bringing
from toedac.experience.manifests.node import NodeProject
from toedac.experience.remedies.places import once_a_scene, project_folder
from toedac.experience.remedies.scene import Scene

_OF_MODULES = ("node.no-module", "node.no-module-mentioned", "node.no-export", "jest.no-package")
_OF_COMMANDS = ("shell.no-command", "shell.no-script", "npm.no-command")
_PACKAGE = re.compile(r"(?:.*node_modules/)?((?:@\w[\w.-]*/)?\w[\w.-]*)(?:/.*)?")
_FOLDER_OPTIONS = {"npm": "--prefix", "pnpm": "--dir", "yarn": "--cwd"}
# Scripts call these too, and no package of the project's brings them.
_OF_THE_SYSTEM = re.compile(
    r"python[\d.]*|pip3?|make|git|docker|java|cargo|go|bash|yarn|pnpm|bun|deno"
)


class NodeLacks:
    def __init__(self, scene: Scene) -> None:
        self.scene, rule = scene, scene.diagnosis.rule
        self.project = NodeProject(project_folder(scene, ["package.json"]), scene.workspace)
        named = scene.named("module", "package") if rule in _OF_MODULES else []
        self.modules = [found[1] for found in map(_PACKAGE.fullmatch, named) if found]
        named = scene.named("command", "path") if rule in _OF_COMMANDS else []
        programs = [name.rpartition("node_modules/.bin/")[2] for name in named]
        # Only a package manager, or a path, leads to the project's own commands.
        started = {call.program for call in scene.calls}.difference(programs)
        by_npm = started & {"npx", *_FOLDER_OPTIONS} or re.search(r"(?m)^[>$] ", scene.output)
        led = by_npm or "node_modules/.bin" in f"{scene.command} {named}"
        self.commands = [name for name in programs if led and re.fullmatch(r"\w[\w.-]*", name)]
        self.modules += [_PACKAGE.sub(r"\1", n) for n in named if re.search(r"node_modules/\w", n)]
        self.fresh = not (self.project.root / "node_modules").exists()

    @cached_property
    def wanted(self) -> list[str]:
        """What is missed, and would come with an install."""
        project = self.project
        if not project.exists:
            return []
        return [
            *filter(self._comes_as_module, self.modules),
            *filter(self._comes_as_command, self.commands),
        ]

    def _comes_as_module(self, name: str) -> bool:
        project = self.project
        if project.installed(name):
            return False
        if name in project.declared or f"node_modules/{name}" in project.locked:
            return True
        # It may be a dependency's dependency, or a member's of a monorepo.
        return not project.locked and self._is_incomplete

    def _comes_as_command(self, name: str) -> bool:
        project = self.project
        if is_file(project.root / "node_modules/.bin" / name):
            return False
        if any(name in table(entry, "bin") for entry in project.locked.values()):
            return True
        if not project.declared.keys().isdisjoint([name, *bringing("npm", f"${name}")]):
            return True
        foreign = _OF_THE_SYSTEM.fullmatch(name) or bringing("python", f"${name}")
        return not foreign and "" not in project.locked and self._is_incomplete

    @property
    def has_come(self) -> list[str]:
        """What is there by now: an install fetches everything before a script of its can fail."""
        bins, project = self.project.root / "node_modules/.bin", self.project
        whole = [name for name in self.modules if name in self.scene.named("module")]
        modules = [name for name in whole if name in project.declared and project.installed(name)]
        return modules + [name for name in self.commands if is_file(bins / name)]

    @property
    def _is_incomplete(self) -> bool:
        return bool(self.project.absent) or (self.fresh and self.project.has_members)

    @property
    def undeclared(self) -> list[str]:
        if self.wanted or not self.project.exists:
            return []
        tools = [name for command in self.commands for name in bringing("npm", f"${command}")]
        return [
            n for n in self.modules + tools if self.is_free(n) and not self.project.installed(n)
        ]

    def is_free(self, name: str) -> bool:
        return name not in self.project.declared and name not in self.project.private

    def slots(self, manager: str = "npm", *options: str) -> Values:
        folder = self.scene.spelt(self.project.root)
        where = [] if folder == "." else [_FOLDER_OPTIONS[manager], folder]
        return {
            "options": Flags([*options, *where]),
            "wanted": self.wanted[:3],
            "lock": self.project.lock or "package.json",
        }

    def for_npm(self, needed: Sequence[str]) -> Iterator[Values]:
        """Another manager's lock file stays the only one."""
        if needed and self.project.npm_can_install:
            options = ["--no-package-lock"] * (self.project.manager != "npm")
            options += ["--include=dev"] * (os.environ.get("NODE_ENV") == "production")
            yield {**self.slots("npm", *options), "wanted": needed}


lacks_of = once_a_scene(NodeLacks)
