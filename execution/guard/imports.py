"""The files that a script or a settings file brings in."""

import ast
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from toedac.execution.guard.essence import MANIFESTS
from toedac.execution.guard.tree import Tree
from toedac.experience.manifests import files

_ENDINGS = ("", ".js", ".ts", ".cjs", ".mjs", ".tsx", ".jsx", ".json", ".rb", ".bash")
_RELATIVE = re.compile(
    r"""(?:(?:import|export|const|let|var)\s(?P<names>[\w\s{},:*$]{0,300}?)(?:from|=\s*(?:await\s)?\s*(?:require|import))
        |\brequire|\bimport)\s*\(?\s*['"](?P<path>\.[^'"\n]*)['"]
      |\b(?:require_relative|load|__DIR__\s*\.)\s*\(?['"]?/?(?P<beside>[\w./-]+)""",
    re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""\b(?:extends?|inherit_from|setupFiles\w*|globalSetup|require|preset|testRunner
          |testEnvironment|bootstrap|includes|baseline\w*|plugins)["']?[ \t]*[:=]
        (\s*\[[^\]]*\]|.*(?:\n[ \t]*- .*)*)""",
    re.VERBOSE,
)


class Import(NamedTuple):
    places: Sequence[Path]
    """Where it is looked for, in order. A new file at an earlier place would be taken for it."""
    names: Sequence[str] = ()
    """What the importing file calls it, or the things that it takes from it."""
    kind: Literal["module", "standard", "uncertain"] = "uncertain"
    """A standard one is of the language's library; an uncertain one may be no file at all."""


def module_places(module: str, roots: Sequence[Path]) -> list[Path]:
    path = module.replace(".", "/")
    return [root / name for root in roots for name in (f"{path}/__init__.py", f"{path}.py")]


def python_imports(file: Path, text: str, roots: Sequence[Path]) -> Iterator[Import]:
    for name in re.findall(r"""(?:import_module|__import__)\(['"](\w[\w.]*)""", text):
        yield _module(name, roots, [])
    for node in files.syntax_of(text):
        if isinstance(node, ast.Import):
            for each in node.names:
                yield _module(each.name, roots, [each.asname or each.name])
        elif isinstance(node, ast.ImportFrom):
            starts, module = (
                file.parents[node.level - 1 :][:1] if node.level else roots,
                node.module,
            )
            names = [each.asname or each.name for each in node.names]
            if module:
                yield _module(module, starts, names)
            for each, name in zip(node.names, names, strict=True):
                inner = ".".join(filter(None, (module, each.name)))
                yield Import(module_places(inner, starts), [name])


def pytest_plugins(text: str) -> list[str]:
    lists = re.findall(r"(?m)^[ \t]*pytest_plugins\b[^=\n(]*=?\s*(?:[\[(]([^\])]*)|(.*))", text)
    return [name for a, b in lists for name in re.findall(r"""['"](\w[\w.]*)['"]""", a or b)]


def _module(name: str, roots: Sequence[Path], names: list[str]) -> Import:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return Import(module_places(top, roots), names, "standard")
    return Import(module_places(name, roots), names, "module" if roots else "uncertain")


def relative_imports(file: Path, text: str) -> Iterator[Import]:
    """Of JavaScript, Ruby, PHP and Bats."""
    for found in _RELATIVE.finditer(text):
        path = os.path.normpath(file.parent / (found["path"] or found["beside"]))
        yield Import(script_places(path), re.findall(r"[\w$]+", found["names"] or ""))


def script_places(path: str) -> list[Path]:
    names = [path + end for end in _ENDINGS] + [re.sub(r"\.([cm]?)js$", r".\1ts", path)]
    return [Path(name) for name in (*names, f"{path}/index.js", f"{path}/index.ts")]


def references(file: Path, tree: Tree) -> Iterator[Path]:
    """The files that settings extend or load."""
    text = tree.text(file)
    values = _REFERENCE.findall(text)
    if file.name.startswith("tsconfig"):
        values += re.findall(r'"path"\s*:\s*"(.*?\.json)"', text)
    elif file.name in MANIFESTS:  # Most of what it names is the product.
        values = re.findall(r"(?m)^extend *=(.*)", text)
    for value in values:
        for name in re.findall(r"[\w./-]*[./][\w.-]+", value.replace("<rootDir>", ".")):
            places = script_places(os.path.normpath(file.parent / name))
            yield from list(filter(tree.has, places))[:1]


def quoted_files(file: Path, text: str, folder: Path, tree: Tree) -> Iterator[Path]:
    """Those that a program names in a string, to start them or to read them."""
    for quoted in re.findall(r"""['"`]([\w ./-]{3,200})['"`]""", text)[:500]:
        for name in (word for word in quoted.split() if "." in word.lstrip(".")):
            places = (Path(os.path.normpath(start / name)) for start in (folder, file.parent))
            yield from list(filter(tree.has, places))[:1]
