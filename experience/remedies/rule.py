"""A remedy as it is written, and what can be wrong with one."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import get_args

from toedac.domain.authority import leaves_workspace
from toedac.domain.base import Model, Scalar
from toedac.domain.errors import suggest
from toedac.domain.shell import simple_commands
from toedac.domain.validation import Location, Problem
from toedac.experience.diagnosis import rulebook
from toedac.experience.diagnosis.found import MOST_SUBJECTS, Subject, SubjectKind
from toedac.experience.fixes.slots import BEFORE_A_PROGRAM, SLOT, values_of

_MEANT_AS_SLOT = re.compile(r"(?<![$%@])\{([A-Za-z][\w-]*(?:\.[\w-]+)*)\}")
_BEFORE_THE_PROGRAM = re.compile(rf"{BEFORE_A_PROGRAM}|source|\.|(?:\S*/)?(?:ba|da|z)?sh")


class RemedyRule(Model):
    """A fix for a kind of failure. Give one of run and instead."""

    id: Scalar
    """Its record is kept under this name. That of a shipped remedy replaces it."""
    answers: tuple[Scalar, ...] = ()
    """Failure classes, or ids of diagnosis rules. One of them must match."""
    contains: Scalar | None = None
    """Text that the output must hold, in any letter case."""
    exists: tuple[Scalar, ...] = ()
    """Paths in the workspace that must exist."""
    absent: tuple[Scalar, ...] = ()
    """Paths in the workspace that must not."""
    run: Scalar | None = None
    """Run this command, then the step again. Slots such as {path} take what the error names."""
    instead: Scalar | None = None
    """Run this command in the step's place. Never for a criterion."""
    says: Scalar
    """A sentence for the owner."""
    ask: bool = False
    """Only ever offer it, whatever the grant says."""

    @property
    def text(self) -> str:
        return self.run or self.instead or ""


def slots() -> list[str]:
    """Those that the first subject of each kind fills."""
    samples = [Subject(kind, "1" if kind == "port" else "a") for kind in get_args(SubjectKind)]
    return list(
        values_of([Subject("path", "a/b/c/d/e/f") if s.kind == "path" else s for s in samples], "/")
    )


def problems(rules: Sequence[RemedyRule], classes: Collection[str]) -> Iterator[Problem]:
    failures = [*classes, *(rule.id for rule in rulebook.rules())]
    ids = [rule.id for rule in rules]
    for index, rule in enumerate(rules):
        if (first := ids.index(rule.id)) < index:
            yield Problem(("remedies", index, "id"), f'"{rule.id}" is the id of remedies[{first}]')
        for where, message in (*_incomplete(rule, failures), *_misused_slots(rule)):
            yield Problem(("remedies", index, *where), message)


def _incomplete(rule: RemedyRule, failures: Collection[str]) -> Iterator[tuple[Location, str]]:
    if not re.fullmatch(r"[\w.-]+", rule.id):
        yield ("id",), f'"{rule.id}" must be letters, digits, ".", "_" and "-"'
    if (rule.run is None) == (rule.instead is None):
        yield (), "needs one of run and instead"
    if not rule.answers and rule.contains is None:
        yield (), "needs answers or contains, to say which failures it is for"
    for key in ("contains", "run", "instead", "says"):
        if (text := getattr(rule, key)) is not None and not text.strip():
            yield (key,), "is empty"
    for index, name in enumerate(rule.answers):
        if name not in failures:
            message = f'"{name}" is no class of failures or diagnosis rule{suggest(name, failures)}'
            yield ("answers", index), message
    for where, path in _paths(rule):
        if not path or leaves_workspace(path):
            yield where, f'"{path}" must be a path in the workspace, such as package.json'
        elif "*" in path:
            yield where, f'"{path}" must be one path; * is not expanded'


def _misused_slots(rule: RemedyRule) -> Iterator[tuple[Location, str]]:
    key, known = "instead" if rule.run is None else "run", slots()
    for where, text in [((key,), rule.text), (("says",), rule.says), *_paths(rule)]:
        for name in _MEANT_AS_SLOT.findall(text):
            if re.sub(rf"^(?!workspace)([a-z]+)[2-{MOST_SUBJECTS}]\b", r"\1", name) not in known:
                plain = f" (for plain braces, write {{ {name} }})"
                yield where, f"{{{name}}} is no slot{plain}{suggest(name, known)}"
    for program in _programs(rule.text):
        if named := set(SLOT.findall(program)) - {"workspace"}:
            yield (key,), f"{{{min(named)}}} stands for a program, which no error may choose"


def _paths(rule: RemedyRule) -> Iterator[tuple[Location, str]]:
    yield from ((("exists", index), path) for index, path in enumerate(rule.exists))
    yield from ((("absent", index), path) for index, path in enumerate(rule.absent))


def _programs(command: str) -> Iterator[str]:
    for part in simple_commands(command) or re.split(r"[;|&(`\n]", command):
        words = (word.strip("'\"") for word in part.split())
        yield next((word for word in words if not _BEFORE_THE_PROGRAM.fullmatch(word)), "")
