"""A checker's own helpers, apart from the code that it imports in order to test it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from toedac.execution.guard import imports, roles
from toedac.execution.guard.calls import Call
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.interpreters import SCRIPT, Language

_MOST_HELPERS = 200
_SPAWNS = re.compile(r"subprocess|child_process|\bsystem\(|runpy")


def note_helpers(
    checker: Path, source: str, language: Language, call: Call, found: Findings
) -> Iterator[Path]:
    """Yields the other checkers that it or they may start."""
    tree, texts = found.tree, [(checker, source)]
    for file, text in texts:
        if language == "python":
            brought = imports.python_imports(file, text, [file.parent, *python_path(call)])
        else:
            brought = imports.relative_imports(file, text)
        for each in brought:
            own = next(filter(tree.has, each.places), None)
            if own is None:
                note_shadows(each.places[:2] if each.standard else (), found)
                continue
            name, by, inside = tree.name(own) or "", tree.name(file) or "", tree.text(own)
            role = roles.of_import(name, inside, by, text, each.names, found.goal)
            if found.add(own, role) == "checker":
                note_shadows(each.places[: each.places.index(own)], found)
                if len(texts) < _MOST_HELPERS and all(own != other for other, _ in texts):
                    texts.append((own, inside))
        for path in imports.quoted_files(file, text, call.folder, tree):
            name = tree.name(path) or ""
            if SCRIPT.fullmatch(name) and roles.sounds_like_checker(name) and _SPAWNS.search(text):
                yield path
            elif roles.is_expectation(name):
                found.add(path, "unsure")


def note_shadows(places: Iterable[Path], found: Findings) -> None:
    """A new file at one of these would be loaded in place of a checker, or of what it uses."""
    for place in places:
        found.add(place, "checker")


def python_path(call: Call) -> list[Path]:
    named = filter(None, call.variables.get("PYTHONPATH", "").split(":"))
    return [call.folder, *map(call.path, named), call.folder / "src"]
