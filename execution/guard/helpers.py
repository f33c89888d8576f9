"""A checker's own helpers, apart from the code that it imports in order to test it."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from toedac.execution.guard import imports, roles, signs
from toedac.execution.guard.calls import Launch
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.interpreters import SCRIPT, Language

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
    for file, text in texts:
        if language == "python":
            roots = [file.parent, *python_path(call), *_added_roots(file, text, call)]
            brought = imports.python_imports(file, text, roots)
        else:
            brought = imports.relative_imports(file, text)
        for each in brought:
            helper = _note_import(each, file, text, found)
            if helper and len(texts) < _MOST_HELPERS and helper not in dict(texts):
                texts.append((helper, tree.text(helper)))
        spawns = _SPAWNS.search(text)
        for arguments in _COMMAND.findall(text) if spawns else ():
            given = arguments.replace("sys.executable", "'python'")
            words = [a or b for a, b in re.findall(r""""([^"]*)"|'([^']*)'""", given)]
            yield words[0] if len(words) == 1 else shlex.join(words)
        for path in imports.quoted_files(file, text, call.folder, tree):
            name = tree.name(path) or ""
            if spawns and SCRIPT.fullmatch(name) and signs.sounds_like_checker(name):
                yield shlex.quote(str(path))
            elif signs.is_expectation(name):
                found.add(path, "unsure")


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
        found.add(place, "unsure" if found.goal.asks_for(place.name) else "checker")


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
