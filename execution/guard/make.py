"""The recipes that `make` would run, read and never run. Both sides of a conditional count."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from toedac.execution.guard.calls import ASSIGNMENT, Launch, Pieces, Recipe, Steps
from toedac.execution.guard.tree import Tree

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_SET = re.compile(r"(?:(?:export|override) +)*([\w.-]+)\s*([:+?!]*)=\s*(.*)", re.DOTALL)
_INNERMOST = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([^({\s]))")
_DOLLAR, _MOST_EXPANSIONS, _LONGEST, _MOST_TARGETS = "\1", 5_000, 20_000, 500


def make(call: Launch, tree: Tree) -> Steps:
    call = call.moved("-C", "--directory")
    files = [call.path(name) for name in call.values("-f", "--file", "--makefile")]
    for name in () if files else _NAMES:  # One that comes earlier would take its place.
        files.append(call.path(name))
        if tree.has(files[-1]):
            break
    operands = call.operands("-C", "--directory", "-f", "--file", "--makefile", "-I")
    given = {set_[1]: set_[2] for word in operands if (set_ := ASSIGNMENT.fullmatch(word))}
    makefile = _Makefile(tree, call, given)
    for file in files:
        makefile.read(file)
    for file in makefile.files:  # Not those that it makes itself, nor such as .env and .depend.
        if file in files or not (file.name.startswith(".") or file.name in makefile.needs):
            yield Recipe(file)
    goals = [word for word in operands if "=" not in word and not word.isdigit()]
    default = makefile.expand("$(.DEFAULT_GOAL)").split() or list(makefile.needs)[:1]
    lines = [line for goal in goals or default for line in makefile.lines(goal)]
    exported = {name: makefile.expand(f"$({name})") for name in makefile.exported}
    yield Pieces(lines, call.folder, exported | given)


class _Makefile:
    def __init__(self, tree: Tree, call: Launch, given: Mapping[str, str]) -> None:
        self._tree, self._call, self._given = tree, call, given
        self._values = {"CC": "cc", "CXX": "c++", "RM": "rm", "SHELL": "sh", **call.variables}
        self._values |= {"MAKE": "make", "CURDIR": str(call.folder), "MAKEFILE_LIST": ""}
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._visited: set[str] = set()
        self._expansions = _MOST_EXPANSIONS
        self.needs: dict[str, list[str]] = defaultdict(list)
        self.files: list[Path] = []
        self.exported: list[str] = []

    def read(self, file: Path) -> None:
        if file in self.files:
            return
        self.files.append(file)
        self._values["MAKEFILE_LIST"] += f" {file}"
        targets: list[str] = []
        lines = iter(re.sub(r"\\\n\s*", " ", self._tree.text(file)).split("\n"))
        for line in lines:
            if line.startswith("\t") and targets:
                for target in targets:
                    self._recipes[target].append(line)
                continue
            line = re.sub(r"(?<!\\)#.*", "", line).strip()
            word, _, rest = line.partition(" ")
            if word == "define":
                body = iter(lambda: next(lines, "endef").strip(), "endef")
                self._values[rest.strip(" :=")] = "\n".join(body)
            elif word in ("include", "-include", "sinclude"):
                self._include(rest)
            elif set_ := _SET.fullmatch(line):
                self._set(*set_.groups())
                self.exported += [set_[1]] * (word == "export")
            elif ":" in line and not word.startswith(("ifeq", "ifneq")):
                targets = self._rule(line)

    def _include(self, names: str) -> None:
        for name in self.expand(names).split():
            found = self._tree.glob(self._call.folder, name)
            for file in found or [self._call.path(name)] * ("*" not in name):
                if file.suffix not in (".d", ".Po"):  # A compiler writes those.
                    self.read(file)

    def _set(self, name: str, how: str, value: str) -> None:
        if how == "+":
            value = f"{self._values.get(name, '')} {value}"
        if how != "?" or name not in self._values:
            self._values[name] = self.expand(value, keep=True) if ":" in how else value

    def _rule(self, line: str) -> list[str]:
        head, _, recipe = line.partition(";")
        left, _, right = self.expand(head).partition(":")
        if set_ := _SET.fullmatch(right.strip()):  # A variable for just this target.
            self._set(*set_.groups())
            return []
        targets = [name for name in left.split() if not re.fullmatch(r"\.[A-Z_]+", name)]
        shape, _, needs = right.lstrip(":").rpartition(":")
        for target in targets:
            stem = _stem(shape.strip(), target) or "%"
            self.needs[target] += needs.replace("|", " ").replace("%", stem).split()
            self._recipes[target] += [recipe] * bool(recipe)
        return targets

    def lines(self, target: str) -> Iterator[str]:
        if target in self._visited:
            return
        if not self._tree.allows(len(self._visited), _MOST_TARGETS, "targets of a Makefile"):
            return
        self._visited.add(target)
        needs, recipe, stem = self.needs.get(target, []), self._recipes.get(target), ""
        for shape in () if recipe else self.needs:
            if self._recipes[shape] and shape != "%" and (stem := _stem(shape, target)):
                recipe = self._recipes[shape]
                needs = [*(need.replace("%", stem) for need in self.needs[shape]), *needs]
                break
        for need in needs:
            yield from self.lines(need)
        every = " ".join(needs)
        self._values |= {"@": target, "<": "".join(needs[:1]), "^": every, "?": every, "*": stem}
        text = self.expand("\n".join(recipe or ()))
        lines = [line.lstrip("\t @+-") for line in text.split("\n")]
        one_shell = any(".ONESHELL" in self._tree.text(file) for file in self.files[:3] if recipe)
        yield from ["\n".join(lines)] if one_shell else filter(None, lines)

    def expand(self, text: str, keep: bool = False) -> str:
        replaced = 1
        while replaced and self._expansions > 0 and len(text) < _LONGEST:
            text, replaced = _INNERMOST.subn(self._value, text.replace("$$", _DOLLAR))
            self._expansions -= replaced
        return text if keep else text.replace(_DOLLAR, "$")

    def _value(self, found: re.Match[str]) -> str:
        inner = found[1] or found[2] or found[3] or ""
        name, _, rest = inner.partition(" ")
        if rest:
            return self._function(name, rest.split(","))[:_LONGEST]
        name, _, change = name.partition(":")
        value = self._given.get(name, self._values.get(name, ""))[:_LONGEST]
        old, _, new = change.partition("=")
        lead = "%" * ("%" not in old)
        return f"$(patsubst {lead}{old},{lead}{new},{value})" if change else value

    def _function(self, name: str, arguments: list[str]) -> str:
        first, words = arguments[0].strip(), arguments[-1].split()
        match name:
            case "wildcard":
                found = (self._tree.glob(self._call.folder, word) for word in words)
                words = [str(path) for paths in found for path in paths]
            case "shell":
                here = str(self._call.folder)
                return here if first == "pwd" else f"{_DOLLAR}({','.join(arguments)})"
            case "call":
                self._values |= {str(n): value.strip() for n, value in enumerate(arguments)}
                return self._values.get(first, "")
            case "patsubst" if len(arguments) == 3:
                stems = ((word, _stem(first, word)) for word in words)
                words = [arguments[1].replace("%", stem) if stem else word for word, stem in stems]
            case "addprefix" | "addsuffix":
                words = [first + word if name == "addprefix" else word + first for word in words]
            case "dir":
                words = [f"{Path(word).parent}/" for word in words]
            case "firstword" | "lastword":
                words = words[:1] if name == "firstword" else words[-1:]
            case "if":
                return "".join(arguments[1:2] if first else arguments[2:])
            case "or":
                return next(filter(str.strip, arguments), "")
            case "info" | "warning" | "error" | "eval":
                return ""
        return " ".join(words)


def _stem(shape: str, name: str) -> str:
    before, percent, after = shape.partition("%")
    fits = percent and name.startswith(before) and name.endswith(after)
    return name[len(before) : len(name) - len(after)] if fits else ""
