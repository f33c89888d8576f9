"""Naming a failure's class, by rules that are data."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files

from pydantic import Field, field_validator

from toedac.domain.base import Model
from toedac.experience.fingerprint import message_lines, salient_lines

UNKNOWN = "unknown"


class Rule(Model):
    """Names a class of failures."""

    failure_class: str = Field(alias="class", pattern=r"^[\w-]+$")
    """A built-in class or a new one."""
    patterns: tuple[str, ...] = Field(min_length=1)
    """Regular expressions, matched against each line of the error in any letter case."""
    transient: bool | None = None
    """Whether a simple retry is worth trying; as for the built-in class, if left out."""

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f'"{pattern}" is no regular expression: {error}') from None
        return patterns

    def matches(self, line: str) -> bool:
        return any(re.search(pattern, line, re.IGNORECASE) for pattern in self.patterns)


class Classifier:
    def __init__(self, own: Sequence[Rule] = ()) -> None:
        self._own = tuple(own)

    @cached_property
    def _built_in(self) -> tuple[Rule, ...]:
        text = (files("toedac.experience") / "rules.toml").read_text(encoding="utf-8")
        return tuple(map(Rule.model_validate, tomllib.loads(text)["rules"]))

    @property
    def classes(self) -> list[str]:
        rules = (*self._own, *self._built_in)
        return [*dict.fromkeys(rule.failure_class for rule in rules), UNKNOWN]

    def classify(self, error: str) -> str:
        # What ended a program is near the end; a warning further up must not name the class.
        lines = [*salient_lines(error)[::-1], *message_lines(error)[::-1]]
        for rules in (self._own, self._built_in):
            for line in lines:
                for rule in rules:
                    if rule.matches(line):
                        return rule.failure_class
        return UNKNOWN

    def transient(self, name: str) -> bool:
        for rule in (*self._own, *self._built_in):
            if rule.failure_class == name and rule.transient is not None:
                return rule.transient
        return False
