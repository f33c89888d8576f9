"""The shipped remedies and the owner's own, and which of them answer a failure."""

import logging
import os
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from toedac.domain.failures import Failure, Remedy
from toedac.experience.diagnosis import analyse
from toedac.experience.fixes.installers import needs_a_word
from toedac.experience.fixes.slots import Values, filled, render
from toedac.experience.remedies.rule import RemedyRule
from toedac.experience.remedies.scene import FINDERS, WITHIN, Scene

LOGGER = logging.getLogger("toedac.remedies")


class ShippedRule(RemedyRule):
    topic: str
    """The name of its file, and of the module with its finder."""
    find: str | None = None
    """The finder that is its precondition."""
    unvouched: bool = False
    """Whether it installs a name from the error. It is offered until that command has worked."""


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
    always_asks: bool
    """Whether it is so by its rule, and not merely until someone has vouched for a name."""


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
        diagnosis, checking = analyse(failure.error, failure.command), failure.phase == "check-fail"
        scene = Scene(diagnosis, failure.command, output or failure.error, workspace, checking)
        names = {failure.failure_class, diagnosis.failure_class, diagnosis.rule}
        said = scene.output.casefold()
        found: dict[Remedy, Suggestion] = {}
        for rule in self.rules:
            if (rule.answers and names.isdisjoint(rule.answers)) or (checking and rule.instead):
                continue
            try:
                if (rule.contains or "").casefold() in said:
                    for suggestion in _suggestions(rule, scene):
                        found.setdefault(suggestion.fix, suggestion)
            except Exception as error:  # noqa: BLE001  A project's files can hold anything.
                LOGGER.warning("The remedy %s could not read the project: %r", rule.id, error)
        return list(found.values())


def _suggestions(rule: RemedyRule, scene: Scene) -> Iterator[Suggestion]:
    kind: Literal["run", "instead"] = "run" if rule.run else "instead"
    for found in _found(rule, scene):
        values = {**scene.values, **found}
        wanted = [(path, True) for path in rule.exists] + [(path, False) for path in rule.absent]
        there = all(_exists(scene, path, values) is so for path, so in wanted)
        text = rule.text if found.get(WITHIN, ".") == "." else f"cd {{{WITHIN}}} && {rule.text}"
        if there and (command := render(text, values)):
            from_error = {slot: v for slot, v in scene.values.items() if slot not in found}
            asks = rule.ask or (isinstance(rule, ShippedRule) and rule.unvouched)
            asks = asks or needs_a_word(rule.text, from_error, str(scene.workspace))
            why = filled(rule.says, values) or rule.says
            yield Suggestion(rule.id, Remedy(kind=kind, command=command), why, not asks, rule.ask)


def _found(rule: RemedyRule, scene: Scene) -> list[Values]:
    if not isinstance(rule, ShippedRule) or rule.find is None:
        return [{}]
    import_module(f"{__package__}.{rule.topic}")
    return list(FINDERS[rule.find](scene))


def _exists(scene: Scene, path: str, values: Values) -> bool | None:
    name = filled(path, values)
    return None if name is None else os.path.lexists(scene.workspace / name)
