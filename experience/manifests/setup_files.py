"""What setup.cfg and setup.py declare, and the metadata that a source archive was built with."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toedac.experience.manifests import files
from toedac.experience.manifests.declared import Declared, declare
from toedac.experience.manifests.files import lines, table

_DEEPEST = 8
_FOR_EXTRA = re.compile(r"""(?:\s+and\s+|\s*;\s*)extra\s*==\s*['"]([\w.-]+)['"]\s*$""")


def setup_arguments(folder: Path) -> dict[str, dict[str, Any]]:
    """By file. Of setup.py, only literals and names for them are understood."""
    config = files.ini(files.text(folder / "setup.cfg"))
    in_config: dict[str, Any] = table(config, "metadata") | table(config, "options")
    in_config["extras_require"] = table(config, "options.extras_require") | table(config, "extras")
    nodes = files.syntax(folder / "setup.py")
    known = {
        target.id: node.value
        for node in nodes[::-1]
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    # Arguments are as often gathered in a dict as given to setup() itself.
    in_script: dict[str, Any] = {}
    for node in nodes:
        if isinstance(node, ast.Call) and re.search(r"(?:setup|dict)$", ast.unparse(node.func)):
            in_script = {k.arg: literal(k.value, known) for k in node.keywords if k.arg} | in_script
        elif isinstance(node, ast.Dict):
            in_script = table(literal(node, known)) | in_script
    return {"setup.cfg": in_config, "setup.py": in_script}


def literal(node: ast.AST | None, known: dict[str, ast.expr], depth: int = 0) -> Any:
    def inner(part: ast.AST | None) -> Any:
        return literal(part, known, depth + 1) if depth < _DEEPEST else None

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return literal(known.get(name), {**known, name: ast.Constant(None)}, depth)
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            return [line for part in parts for line in lines(inner(part))]
        case ast.Starred(value):
            return inner(value)
        case ast.BinOp(left, ast.Add(), right):
            return files.items(inner(left)) + files.items(inner(right))
        case ast.Dict(keys, values):
            pairs = zip(map(inner, keys), values, strict=True)
            return {key: inner(value) for key, value in pairs if isinstance(key, str)}
        case ast.Call(ast.Name("dict"), _, keywords):
            return {keyword.arg: inner(keyword.value) for keyword in keywords if keyword.arg}
    return None


def in_setup(folder: Path, arguments: dict[str, dict[str, Any]]) -> Iterator[Declared]:
    for file, given in arguments.items():
        yield declare("runtime", file, "", lines(given, "install_requires"), folder)
        for name, listed in table(given, "extras_require").items():
            extra = name.partition(":")[0]
            yield declare("extra" if extra else "runtime", file, extra, lines(listed), folder)
        yield declare("group", file, "tests_require", lines(given, "tests_require"), folder)


def in_metadata(folder: Path) -> tuple[list[str], list[Declared]]:
    """The project's name, and what a setup.py computes, as far as a build has written it down."""
    head = files.text(folder / "PKG-INFO").partition("\n\n")[0]
    by_extra: dict[str, list[str]] = {}
    for line in re.findall(r"(?m)^Requires-Dist: (.*)", head):
        extra = _FOR_EXTRA.search(line)
        by_extra.setdefault(extra[1] if extra else "", []).append(_FOR_EXTRA.sub("", line))
    for requires in sorted([*folder.glob("*.egg-info"), *folder.glob("src/*.egg-info")])[:1]:
        sections = re.split(r"(?m)^\[(.*)\]$", "[]\n" + files.text(requires / "requires.txt"))
        for title, body in zip(sections[1::2], sections[2::2], strict=True):
            name, _, marker = title.partition(":")
            by_extra.setdefault(name, [f"{x};{marker}".rstrip(";") for x in lines(body)])
    return re.findall(r"(?m)^Name: (.*)", head), [
        declare("extra" if name else "runtime", "PKG-INFO", name, listed, folder)
        for name, listed in by_extra.items()
    ]
