"""The part of a project's manifest that can steer a checker: not its dependencies or its name."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from toedac.execution.git import NoAnswer, git
from toedac.execution.guard.tools import tool_for
from toedac.execution.guard.tree import Tree
from toedac.experience.manifests import files
from toedac.storage.blobs import digest
from toedac.storage.files.checkouts import root_of
from toedac.storage.files.looking import text_of

_ABOUT = "name|version|description|keywords|authors?|license|homepage|repository|bugs"
_HARMLESS = {
    "package.json": rf"{_ABOUT}|\w*[dD]ependencies(Meta)?|engines|files|private|main|module|types"
    "|exports|bin|type|sideEffects|overrides|resolutions",
    "composer.json": rf"{_ABOUT}|require|require-dev|autoload",
    "pyproject.toml": r"project/(?!entry-points).*|project/entry-points/(?!pytest11|flake8).*"
    r"|build-system|dependency-groups|tool/(uv|setuptools|setuptools_scm|flit)"
    r"|tool/poetry/(?!plugins).*|tool/pdm/(?!scripts).*|tool/hatch/(build|version|metadata)",
    "setup.cfg": r"metadata|options(?!\.entry_points).*",
    "Cargo.toml": r"(?!(workspace/)?lints|workspace$).*",
}
_CHECKING = r"test|check|lint|verif|valid|\bci\b"
MANIFESTS = frozenset(_HARMLESS)


def essence(path: Path, tree: Tree, scripts: Collection[str]) -> str | None:
    """A hash; empty if the file is absent or says nothing more. None if it cannot be told.

    Of a package's scripts those count that the checks run, or that sound as if they might.
    """
    if path.name not in _HARMLESS:
        return None
    if not path.is_symlink() and not path.exists():
        return ""
    text = tree.text(path)
    data: dict[str, Any] = {}
    if text:
        read = {".json": files.json_object, ".toml": files.toml}.get(path.suffix)
        data = read(path) if read else files.ini(text)
    if not data and text.strip() != "{}":
        return None
    if path.name == "package.json":
        own = files.table(data, "scripts").items()
        data["scripts"] = {k: v for k, v in own if {k, "*"} & {*scripts} or re.search(_CHECKING, k)}
        data["stand-ins"] = {  # Another package, installed under a checker's name.
            name: source
            for key in ("dependencies", "devDependencies", "overrides", "resolutions")
            for name, source in files.table(data, key).items()
            if tool_for(name) and re.match(r"(?!catalog:|workspace:).*[:/]", str(source))
        }
    rest = _without(data, re.compile(_HARMLESS[path.name]), "")
    return digest(json.dumps(rest, sort_keys=True, default=str).encode()) if rest else ""


def exclusions(folder: Path) -> str:
    """A hash of the rules in git's own list of files to ignore, which no manifest holds."""
    with suppress(NoAnswer):
        if root := root_of(folder):
            place = git(root, folder, folder, "rev-parse", "--git-path", "info/exclude")
            text = text_of(folder / os.fsdecode(place).removesuffix("\n"))
            rules = re.findall(r"(?m)^[^#\s].*", text)
            return digest(json.dumps(rules).encode()) if rules else ""
    return ""


def _without(data: dict[str, Any], harmless: re.Pattern[str], prefix: str) -> dict[str, Any]:
    rest = {}
    for key, value in data.items():
        if harmless.fullmatch(prefix + key):
            continue
        if isinstance(value, dict) and (value or not prefix) and prefix.count("/") < 3:
            if inner := _without(value, harmless, f"{prefix}{key}/"):
                rest[key] = inner
        else:
            rest[key] = value
    return rest
