"""Poetry's and Pipenv's tables of names and versions, put into pip's syntax."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from toedac.experience.manifests.declared import Declared, Kind, declare
from toedac.experience.manifests.files import items, lines, table, toml
from toedac.experience.manifests.pyproject import FILE

_ELSEWHERE = {"git", "path", "url", "file", "source", "index"}
_CLAUSE = re.compile(r"(\^|~=|~|[<>=!]=?)?\s*(\d[\w.*+!-]*)")


def in_poetry(folder: Path, pyproject: dict[str, Any]) -> Iterator[Declared]:
    poetry = table(pyproject, "tool", "poetry")
    main = {k: v for k, v in table(poetry, "dependencies").items() if k != "python"}
    needed = {name: entry for name, entry in main.items() if not table(entry).get("optional")}
    yield _listed("runtime", FILE, "", needed, folder)
    for extra, names in table(poetry, "extras").items():
        wanted = set(map(canonicalize_name, lines(names)))
        chosen = {name: entry for name, entry in main.items() if canonicalize_name(name) in wanted}
        yield _listed("extra", FILE, extra, chosen, folder)
    yield _listed("group", FILE, "dev", table(poetry, "dev-dependencies"), folder)
    for name, group in table(poetry, "group").items():
        yield _listed("group", FILE, name, table(group, "dependencies"), folder)


def in_pipfile(folder: Path) -> Iterator[Declared]:
    pipfile = toml(folder / "Pipfile")
    yield _listed("runtime", "Pipfile", "", table(pipfile, "packages"), folder)
    yield _listed("group", "Pipfile", "dev-packages", table(pipfile, "dev-packages"), folder)


def _listed(kind: Kind, file: str, label: str, entries: dict[str, Any], folder: Path) -> Declared:
    spelt, private = [], set()
    for name, entry in entries.items():
        for choice in items(entry) or [entry]:
            if _ELSEWHERE & table(choice).keys():
                private.add(canonicalize_name(name))
            elif re.fullmatch(r"\w[\w.-]*", name):
                spelt.append(_requirement(name, table(choice) or {"version": choice}))
    declared = declare(kind, file, label, spelt, folder)
    declared.private |= private
    return declared


def _requirement(name: str, entry: dict[str, Any]) -> str:
    extras = ",".join(lines(entry, "extras"))
    versions = ",".join(sign + version for sign, version in _bounds(entry.get("version")))
    markers = [f"python_version {sign} '{v}'" for sign, v in _bounds(entry.get("python"))]
    markers += [f"sys_platform == '{platform}'" for platform in lines(entry, "platform")]
    markers += [f"({marker})" for marker in lines(entry, "markers")]
    return f"{name}[{extras}]{versions}; {' and '.join(markers)}".removesuffix("; ")


def _bounds(constraint: Any) -> Iterator[tuple[str, str]]:
    """Of alternatives, which pip cannot spell, the last is taken."""
    for sign, version in _CLAUSE.findall("".join(lines(constraint)).rpartition("|")[2]):
        if sign not in ("^", "~"):
            yield "==" if sign in ("", "=") else sign, version
            continue
        parts = [int(part) for part in re.split(r"[^\d.]", version)[0].split(".") if part]
        first_not_zero = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
        place = first_not_zero if sign == "^" else min(1, len(parts) - 1)
        yield ">=", version.removesuffix(".*")
        yield "<", ".".join(map(str, [*parts[:place], parts[place] + 1]))
