"""A Node project, as package.json and its lock file describe it."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from toedac.experience.manifests import files
from toedac.experience.manifests.files import is_file, lines, table

_LOCKS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
}
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NOT_A_VERSION = re.compile(r"[:/]")
_NOT_FOR_NPM = ("workspace:", "catalog:", "link:", "portal:", "patch:")
_LAID_OUT_BY_ANOTHER = ("pnpm-workspace.yaml", "node_modules/.modules.yaml", ".pnp.cjs")


class NodeProject:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder = folder
        self.exists = is_file(folder / "package.json")
        self.manifest = files.json_object(folder / "package.json")
        self._upwards = [f for f in (folder, *folder.parents) if f.is_relative_to(workspace)]
        own_lock = any(is_file(folder / name) for name in _LOCKS)
        shared = (f for f in self._upwards[1:] if not own_lock and _has_members(f))
        self.root = next(shared, folder)
        """Where it is installed from: the root of a monorepo, or its own folder."""
        self._root_manifest = files.json_object(self.root / "package.json")

    @cached_property
    def declared(self) -> dict[str, str]:
        """What an install brings, with the versions that are asked for."""
        return {
            name: str(version)
            for manifest in (self._root_manifest, self.manifest)
            for section in _SECTIONS
            for name, version in table(manifest, section).items()
            if not (section == "peerDependencies" and _optional_peer(manifest, name))
        }

    @property
    def private(self) -> set[str]:
        """Names for which the registry might give a stranger's package."""
        elsewhere = {name for name, to in self.declared.items() if _NOT_A_VERSION.search(to)}
        return elsewhere | set(lines(self.manifest, "name"))

    @cached_property
    def lock(self) -> str | None:
        there = [name for name in _LOCKS if is_file(self.root / name)]
        return min(there, key=lambda name: _LOCKS[name] != self._named_manager, default=None)

    @property
    def manager(self) -> str:
        return _LOCKS[self.lock] if self.lock else self._named_manager or "npm"

    @property
    def _named_manager(self) -> str:
        name = "".join(lines(self._root_manifest, "packageManager")).partition("@")[0]
        return name if name in _LOCKS.values() else ""

    @property
    def npm_can_install(self) -> bool:
        foreign = any(version.startswith(_NOT_FOR_NPM) for version in self.declared.values())
        return not foreign and not any(is_file(self.root / name) for name in _LAID_OUT_BY_ANOTHER)

    @cached_property
    def locked(self) -> dict[str, Any]:
        """The entries of npm's lock file, by their folder."""
        if self.lock is None or self.manager != "npm":
            return {}
        lock = files.json_object(self.root / self.lock)
        first_format = {f"node_modules/{k}": v for k, v in table(lock, "dependencies").items()}
        return table(lock, "packages") or first_format

    @property
    def lock_is_in_step(self) -> bool:
        if "" not in self.locked:
            return all(f"node_modules/{name}" in self.locked for name in self.declared)
        place = str(self.folder.relative_to(self.root))
        then = table(self.locked, "" if place == "." else place)
        return all(table(then, part) == table(self.manifest, part) for part in _SECTIONS)

    def installed(self, name: str) -> dict[str, Any]:
        """The package's own manifest; empty if it is not there."""
        places = (folder / "node_modules" / name / "package.json" for folder in self._upwards)
        return next(filter(None, map(files.json_object, places)), {})

    @cached_property
    def absent(self) -> list[str]:
        """Without those that this platform may not get."""
        optional = table(self.manifest, "optionalDependencies")
        return [name for name in self.declared if name not in optional and not self.installed(name)]

    @property
    def has_members(self) -> bool:
        return _has_members(self.root)

    @property
    def scripts(self) -> dict[str, Any]:
        return table(self.manifest, "scripts")


def _optional_peer(manifest: dict[str, Any], name: str) -> bool:
    return bool(table(manifest, "peerDependenciesMeta", name).get("optional"))


def _has_members(folder: Path) -> bool:
    manifest = files.json_object(folder / "package.json")
    return "workspaces" in manifest or is_file(folder / "pnpm-workspace.yaml")
