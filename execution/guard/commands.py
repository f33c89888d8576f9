"""The calls that shell text makes, with the folder of each and its variables filled in."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from toedac.execution.guard.calls import ASSIGNMENT, FUNCTION, Launch
from toedac.execution.guard.signs import sounds_like_checker
from toedac.execution.guard.tools import COMPARERS
from toedac.execution.guard.tree import Tree
from toedac.execution.scripts import tree as syntax
from toedac.execution.scripts.parser import parse
from toedac.execution.scripts.words import NotAScript

_VARIABLE = re.compile(
    r"\$(?:([A-Za-z_]\w*|[\d@*])|\{(\w+|@)(?:\[[0@]\])?(?:(:?[-=?]|%)([^{}]*))?\})"
)
_PLACE = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_DECLARING = ("export", "local", "readonly", "declare")
_MOST_TURNS, _MOST_WORDS, _LONGEST = 100, 250, 10_000


class Reader:
    """One shell. ``variables`` are changed in place, so that a sourced file can set them."""

    def __init__(self, tree: Tree, folder: Path, variables: dict[str, str]) -> None:
        self._tree, self._folder, self._variables = tree, folder, variables
        self._verdict_at = -1.0

    def calls(self, text: str, judged: bool) -> Iterator[Launch]:
        for block in _blocks(text):
            self._verdict_at = float("inf") if judged else _last_verdict(block)
            yield from self._in(block)

    def _in(self, node: syntax.Span) -> Iterator[Launch]:
        match node:
            case syntax.Block():
                for chain in node.chains:
                    for pipeline in chain.pipelines:
                        for stage in pipeline.stages:
                            yield from self._in(stage)
            case syntax.Function():
                self._variables[f"{node.name}()"] = ""
                yield from self._apart(node.body)
            case syntax.Compound():
                yield from self._substituted(node)
                yield from self._compound(node)
            case syntax.Simple():
                yield from self._substituted(node)
                yield from self._simple(node)

    def _apart(self, node: syntax.Span) -> Iterator[Launch]:
        folder = self._folder
        yield from self._in(node)
        self._folder = folder

    def _substituted(self, node: syntax.Simple | syntax.Compound) -> Iterator[Launch]:
        for word in syntax.words_of(node):
            for inner in word.scripts:
                yield from self._apart(inner.block)

    def _compound(self, node: syntax.Compound) -> Iterator[Launch]:
        values = self._words(node.words[1:]) if node.kind == "for" else []
        self._tree.allows(len(values), _MOST_TURNS, "turns of a loop")
        for value in values[:_MOST_TURNS] or [""]:
            if value:
                self._variables[node.words[0].text] = value
            for block in sorted([*node.conditions, *node.bodies], key=lambda b: b.start):
                yield from self._apart(block) if node.kind == "(" else self._in(block)

    def _simple(self, node: syntax.Simple) -> Iterator[Launch]:
        words = self._words(node.words)
        declares = not words or words[0] in _DECLARING
        variables = self._variables if declares or not node.assignments else dict(self._variables)
        for word in (*node.assignments, *(node.words if declares else ())):
            if set_ := ASSIGNMENT.fullmatch(word.text):
                variables[set_[1]] = self._filled(set_[2]).removeprefix("(")[:_LONGEST]
        judged, given = node.end < self._verdict_at, None
        for redirect in node.redirects:
            target = self._filled(redirect.target.text)
            if redirect.document:
                given = redirect.document.text
            elif redirect.operator in (">", ">|", "<"):
                yield Launch((redirect.operator[0], target), self._folder, variables)
        if words[:1] in (["cd"], ["pushd"]):
            name = next((word for word in words[1:] if word[:1] != "-"), "$OLDPWD")
            before, self._folder = self._folder, self._path(self._filled(name))
            variables["OLDPWD"] = str(before)
        elif words[:1] == ["popd"]:
            self._folder = self._path(self._filled("$OLDPWD"))
        elif not declares:
            words[0] = FUNCTION if f"{words[0]}()" in variables else words[0]
            expanded = any(map(_has_wildcard, node.words))
            yield Launch(tuple(words), self._folder, variables, judged, given, expanded)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / name))

    def _words(self, words: Sequence[syntax.Word]) -> list[str]:
        found = []
        for word in words:
            text = self._filled(word.text) if word.expansions else word.text
            splits = word.expansions and _VARIABLE.fullmatch(word.text)
            if _has_wildcard(word):
                found += [str(path) for path in self._tree.glob(self._folder, text)] or [text]
            elif splits and not self._tree.has(self._path(text)):
                found += text.split()
            else:
                found.append(text)
        self._tree.allows(len(found), _MOST_WORDS, "words of a command")
        return found[:_MOST_WORDS]

    def _filled(self, text: str) -> str:
        """What has no known value stays as it is written."""
        for _ in range(4):
            text = _VARIABLE.sub(self._value, text)[:_LONGEST]
            text = _PLACE.sub(self._place, text)
        return text

    def _value(self, found: re.Match[str]) -> str:
        name, operator, other = found[1] or found[2], found[3] or "", found[4] or ""
        value = str(self._folder) if name == "PWD" else self._variables.get(name)
        if value and operator == "%":
            return value.rpartition("/")[0] if other == "/*" else value.removesuffix(other)
        if not value and operator[-1:] in ("-", "="):
            return other.strip("\"'")
        return found[0] if value is None else value

    def _place(self, found: re.Match[str]) -> str:
        """The usual ways in which a script finds its own folder, or the project's."""
        text = re.sub(
            r"""["']|\s-[PLfe]\b|\s--(?=\s)|\d?&?>\S* ?(?:/dev/null)?""",
            "",
            found[1] or found[2] or "",
        )
        if "$" in text:
            return found[0]
        match text.replace(";", " && ").split():
            case ["pwd"]:
                return str(self._folder)
            case ["git", "rev-parse", "--show-toplevel"]:
                return str(self._tree.folder)
            case ["dirname", name]:
                return str(self._path(name).parent)
            case ["realpath" | "readlink", name] | [*_, "cd", name, "&&", "pwd"]:
                return str(self._path(name))
            case ["which", name] | ["command", "-v", name]:
                return name
        return found[0]


def has_verdict(text: str) -> bool:
    return any(_last_verdict(block) >= 0 for block in _blocks(text))


def _has_wildcard(word: syntax.Word) -> bool:
    return "*" in word.bare or "?" in word.bare


def _blocks(text: str) -> list[syntax.Block]:
    """Of text that is no script as a whole, the lines that are."""
    with suppress(NotAScript):
        return [parse(text).block]
    lines = text.split("\n")
    return [block for line in lines for block in _blocks(line)] if len(lines) > 1 else []


def _last_verdict(block: syntax.Block) -> int:
    """Where the last command ends that judges what others have put out."""
    commands = (node for node in syntax.walk(block) if isinstance(node, syntax.Simple))
    return max((node.end for node in commands if _judges([w.text for w in node.words])), default=-1)


def _judges(words: list[str]) -> bool:
    scripts = (word for word in words[:2] if "." in word and words[0] not in ("echo", "tee"))
    return bool(words) and (words[0] in COMPARERS or any(map(sounds_like_checker, scripts)))
