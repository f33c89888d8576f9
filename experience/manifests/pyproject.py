"""What pyproject.toml declares, in the standard tables and in those of Flit, uv and PDM."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from toedac.experience.manifests.declared import Declared, declare
from toedac.experience.manifests.files import items, lines, table

FILE = "pyproject.toml"


def in_pyproject(folder: Path, pyproject: dict[str, Any]) -> Iterator[Declared]:
    project, tool = table(pyproject, "project"), table(pyproject, "tool")
    flit = table(tool, "flit", "metadata")
    runtime = lines(project, "dependencies") + lines(flit, "requires")
    declared = declare("runtime", FILE, "", runtime, folder)
    declared.private.update(map(canonicalize_name, table(tool, "uv", "sources")))
    yield declared
    extras = table(project, "optional-dependencies") | table(flit, "requires-extra")
    for name, listed in extras.items():
        yield declare("extra", FILE, name, lines(listed), folder)
    groups = {canonicalize_name(k): v for k, v in table(pyproject, "dependency-groups").items()}
    for name in groups:
        yield declare("group", FILE, name, _group(groups, name, set()), folder)
    for manager in ("uv", "rye"):
        yield declare("group", FILE, "dev", lines(tool, manager, "dev-dependencies"), folder)
    for name, listed in table(tool, "pdm", "dev-dependencies").items():
        yield declare("group", FILE, name, lines(listed), folder)


def _group(groups: dict[Any, Any], name: str, seen: set[str]) -> Iterator[str]:
    seen.add(name)
    yield from lines(groups, name)
    for entry in items(groups, name):
        for included in map(canonicalize_name, lines(entry, "include-group")):
            if included not in seen:
                yield from _group(groups, included, seen)


def has_own_index(pyproject: dict[str, Any]) -> bool:
    """Whether its manager looks for any package in an index that pip knows nothing of."""
    tool = table(pyproject, "tool")
    indexes = [*items(tool, "uv", "index"), *items(tool, "poetry", "source")]
    for index in map(table, indexes + items(tool, "pdm", "source")):
        if "url" in index and not (index.get("explicit") or index.get("priority") == "explicit"):
            return True
    return not table(tool, "uv").keys().isdisjoint({"index-url", "extra-index-url"})
