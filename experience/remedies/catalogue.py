"""The shipped remedies and the owner's own, and which of them answer a failure."""

import logging
import os
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from toedac.domain.base import Model
from toedac.domain.failures import Failure, Remedy
from toedac.experience.diagnosis import analyse
from toedac.experience.fixes.installers import needs_a_word
from toedac.experience.fixes.slots import SLOT, Values, render, staying_inside, values_of
from toedac.experience.remedies.scene import FINDERS, Scene

LOGGER = logging.getLogger("toedac.remedies")


class RemedyRule(Model):
    """A fix for a kind of failure. Give one of run and instead."""

    id: str = Field(pattern=r"^[\w.-]+$")
    """Its record is kept under this name."""
    answers: tuple[str, ...] = ()
    """Failure classes, or ids of diagnosis rules. One of them must match."""
    contains: str | None = None
    """Text in the output, in any letter case."""
    exists: tuple[str, ...] = ()
    """Paths in the workspace that must exist."""
    absent: tuple[str, ...] = ()
    """Paths in the workspace that must not."""
    run: str | None = None
    """Run this command, then the step again. Slots such as {path} take what the error names."""
    instead: str | None = None
    """Run this command in the step's place."""
    says: str
    """A sentence for the owner."""
    ask: bool = False
    """Only ever offer it, whatever the grant says."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.run is None) == (self.instead is None):
            raise ValueError("a remedy needs one of run and instead")
        if not (self.answers or self.contains):
            raise ValueError("a remedy needs answers or contains, to say which failures it is for")
        return self

    @property
    def text(self) -> str:
        return self.run or self.instead or ""

    def found(self, scene: Scene) -> list[Values]:
        return [{}]


class ShippedRule(RemedyRule):
    topic: str
    """The name of its file, and of the module with its finder."""
    find: str | None = None
    """The finder that is its precondition."""

    def found(self, scene: Scene) -> list[Values]:
        if self.find is None:
            return [{}]
        import_module(f"{__package__}.{self.topic}")
        find = FINDERS[self.find]
        try:
            return list(find(scene))
        except Exception as error:  # noqa: BLE001  A project's files can hold anything.
            LOGGER.warning("The remedy %s could not read the project: %r", self.id, error)
            return []


@cache
def shipped() -> tuple[ShippedRule, ...]:
    """Each .toml file here is a topic, and its `order` is its place among the others."""
    topics = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files(__package__).iterdir()
        if file.name.endswith(".toml")
    }
    return tuple(
        ShippedRule(topic=name, **rule)
        for name in sorted(topics, key=lambda name: (topics[name]["order"], name))
        for rule in topics[name]["remedies"]
    )


class Suggestion(NamedTuple):
    rule: str
    fix: Remedy
    why: str
    unattended: bool
    """Whether it may run if the grant covers it. If not, it is only offered."""


class Catalogue:
    def __init__(self, own: Sequence[RemedyRule] = ()) -> None:
        self.own = tuple(own)

    @cached_property
    def rules(self) -> tuple[RemedyRule, ...]:
        """In the order in which they are tried. One's own replaces a shipped one of its id."""
        ids = {rule.id for rule in self.own}
        return (*self.own, *(rule for rule in shipped() if rule.id not in ids))

    def suggest(self, failure: Failure, workspace: Path, output: str = "") -> list[Suggestion]:
        """``output`` is all that was printed, of which the failure may hold only an excerpt."""
        diagnosis, folder = analyse(failure.error, failure.command), str(workspace)
        values = staying_inside(values_of(diagnosis.subjects, folder), folder)
        output, checking = output or failure.error, failure.phase == "check-fail"
        scene = Scene(diagnosis, failure.command, output, workspace, values, checking)
        names, said = {failure.failure_class, diagnosis.rule}, scene.output.casefold()
        found: dict[Remedy, Suggestion] = {}
        for rule in self.rules:
            answers = not rule.answers or not names.isdisjoint(rule.answers)
            if answers and (rule.contains or "").casefold() in said:
                for suggestion in _suggestions(rule, scene):
                    found.setdefault(suggestion.fix, suggestion)
        return list(found.values())


def _suggestions(rule: RemedyRule, scene: Scene) -> Iterator[Suggestion]:
    kind: Literal["run", "instead"] = "run" if rule.run else "instead"
    for found in rule.found(scene):
        values = {**scene.values, **found}
        wanted = [(path, True) for path in rule.exists] + [(path, False) for path in rule.absent]
        there = all(_exists(scene, path, values) is so for path, so in wanted)
        if there and (command := render(rule.text, values)):
            from_error = {slot: v for slot, v in scene.values.items() if slot not in found}
            asks = rule.ask or needs_a_word(rule.text, from_error, str(scene.workspace))
            why = _filled(rule.says, values) or rule.says
            yield Suggestion(rule.id, Remedy(kind=kind, command=command), why, not asks)


def _exists(scene: Scene, path: str, values: Values) -> bool | None:
    name = _filled(path, values)
    return None if name is None else os.path.lexists(scene.workspace / name)


def _filled(text: str, values: Values) -> str | None:
    """As plain text, with no quotes."""
    if not values.keys() >= set(SLOT.findall(text)):
        return None
    spelt = {slot: v if isinstance(v, str) else ", ".join(v) for slot, v in values.items()}
    return SLOT.sub(lambda slot: spelt[slot[1]], text)
