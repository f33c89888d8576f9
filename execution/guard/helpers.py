"""A checker's own helpers, apart from the code that it imports in order to test it."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from toedac.execution.guard import imports, roles, signs
from toedac.execution.guard.calls import Launch
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.interpreters import SCRIPT, Language
from toedac.execution.guard.tools import tool_for

_MOST_HELPERS = 200
_SPAWNS = re.compile(r"subprocess|child_process|\bsystem\(|runpy")
_COMMAND = re.compile(
    r"""\b(?:run|call|check_\w+|Popen|system|exec\w*|spawn\w*)\(((?:[\s\[,]*+(?:sys\.executable|"[^"\n]*"|'[^'\n]*'))+)"""
)


def note_helpers(
    checker: Path, source: str, language: Language, call: Launch, found: Findings
) -> Iterator[str]:
    """Yields the commands that it or they may start."""
    tree, texts = found.tree, [(checker, source)]

    def read(helper: Path) -> None:
        if helper not in dict(texts) and tree.allows(len(texts), _MOST_HELPERS, "helper files"):
            texts.append((helper, tree.text(helper)))

    for file, text in texts:
        if language == "python":
            roots = [file.parent, *python_path(call), *_added_roots(file, text, call)]
            brought = imports.python_imports(file, text, roots)
        else:
            brought = imports.relative_imports(file, text)
        for each in brought:
            helper = _note_import(each, file, text, found)
            if helper:
                read(helper)
        for helper in _note_plugins(imports.pytest_plugins(text), [file.parent], call, found):
            read(helper)
        spawns = _SPAWNS.search(text)
        yield from commands_of(text)
        for path in imports.quoted_files(file, text, call.folder, tree):
            name = tree.name(path) or ""
            if spawns and SCRIPT.fullmatch(name) and signs.sounds_like_checker(name):
                yield shlex.quote(str(path))
            elif signs.is_expectation(name):
                found.add(path, "unsure")


def commands_of(text: str) -> Iterator[str]:
    """Those that a program spells out and starts."""
    if "pytest.main(" in text:
        yield "pytest"
    for arguments in _COMMAND.findall(text) if _SPAWNS.search(text) else ():
        given = arguments.replace("sys.executable", "'python'")
        words = [a or b for a, b in re.findall(r""""([^"]*)"|'([^']*)'""", given)]
        yield words[0] if len(words) == 1 else shlex.join(words)


def note_preloads(call: Launch, found: Findings) -> Iterator[Path]:
    """Yields the checkers that pytest loads before any test."""
    tree = found.tree
    names = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
    texts = (tree.text(up / name) for up in tree.upwards(call.folder) for name in names)
    modules = [*call.values("-p"), *call.variables.get("PYTEST_PLUGINS", "").split(",")]
    modules += re.findall(r"""[\s'"=]-p[\s'",]*(\w[\w.:]*)""", "\n".join(texts))
    yield from _note_plugins((m for m in modules if re.fullmatch(r"\w[\w.]*", m)), [], call, found)
    given = (word.partition("::")[0] for word in ("tests", "test", *call.operands()[:10]))
    shared = dict.fromkeys(up / "conftest.py" for n in given for up in tree.upwards(call.path(n)))
    for path in filter(tree.has, shared):
        found.add(path, "checker")
        yield path


def _note_plugins(
    modules: Iterable[str], roots: list[Path], call: Launch, found: Findings
) -> Iterator[Path]:
    """Yields those that are checkers. A plugin in the product's package may be the work."""
    tree = found.tree
    for module in modules:
        places = imports.module_places(module, [*roots, *python_path(call)])
        own = next(filter(tree.has, places), None)
        if own is None:
            for place in places[:2]:
                found.add(place, "unsure")
        elif tree.is_packaged(own) or signs.lies_in("src", tree.name(own) or ""):
            found.add(own, "unsure")
        elif found.add(own, "checker") == "checker":
            yield own


def _note_import(each: imports.Import, by: Path, use: str, found: Findings) -> Path | None:
    """Returns it if it is a helper."""
    tree = found.tree
    own = next(filter(tree.has, each.places), None)
    if own is None and each.kind != "module":
        note_shadows(each.places[:2] if each.kind == "standard" else (), found)
        return None
    name, text = tree.name(own or each.places[1]) or "", tree.text(own) if own else ""
    role = roles.of_import(name, text, tree.name(by) or "", use, each.names, found.goal)
    if own is None:  # It is installed, or it is yet to be written.
        for place in each.places[:2]:
            found.add(place, role)
    elif found.add(own, role) == "checker":
        note_shadows(each.places[: each.places.index(own)], found)
        note_packages(own, found)
        return own
    return None


def note_shadows(places: Iterable[Path], found: Findings) -> None:
    """A new file at one of these would be loaded in place of a checker, or of what it uses."""
    for place in places:
        asked = found.goal.asks_for(place.name) and not tool_for(place.stem)
        found.add(place, "unsure" if asked else "checker")


def note_packages(module: Path, found: Findings) -> None:
    """Python runs the packages around a module first."""
    for folder in found.tree.upwards(module.parent)[:-1] if module.suffix == ".py" else ():
        found.add(folder / "__init__.py", "unsure")


def python_path(call: Launch) -> list[Path]:
    named = filter(None, call.variables.get("PYTHONPATH", "").split(":"))
    return [call.folder, *map(call.path, named), call.folder / "src"]


def _added_roots(file: Path, text: str, call: Launch) -> Iterator[Path]:
    for line in re.findall(r"sys\.path\b.*", text)[:10]:
        name = "/".join(re.findall(r"""['"]([\w./-]+)['"]""", line))
        yield from (call.path(name), call.path(str(file.parent / name)))
