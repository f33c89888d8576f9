"""Naming a failure's class, by rules that are data."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import chain

from pydantic import Field, field_validator

from toedac.domain.base import Model
from toedac.experience.diagnosis.fingerprint import message_lines, salient_lines

UNKNOWN = "unknown"


class ClassRule(Model):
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

    @cached_property
    def _compiled(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern, re.IGNORECASE) for pattern in self.patterns]

    def matches(self, line: str) -> bool:
        return any(pattern.search(line) for pattern in self._compiled)


class Classifier:
    def __init__(self, own: Sequence[ClassRule] = ()) -> None:
        self._own = tuple(own)
        # The errors of one import share most of their lines.
        self._built_in_class = lru_cache(4096)(lambda line: self._match_built_in(line.lower()))

    @cached_property
    def _built_in(self) -> tuple[ClassRule, ...]:
        text = (files("toedac.experience.diagnosis") / "rules.toml").read_text(encoding="utf-8")
        return tuple(map(ClassRule.model_validate, tomllib.loads(text)["rules"]))

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        return [
            (re.compile(p), rule.failure_class) for rule in self._built_in for p in rule.patterns
        ]

    def _match_built_in(self, line: str) -> str | None:
        return next((name for pattern, name in self._patterns if pattern.search(line)), None)

    @property
    def classes(self) -> list[str]:
        rules = (*self._own, *self._built_in)
        return [*dict.fromkeys(rule.failure_class for rule in rules), UNKNOWN]

    def classify(self, error: str) -> str:
        # What ended a program is near the end; a warning further up must not name the class.
        lines = [*salient_lines(error)[::-1], *message_lines(error)[::-1]]
        own = (_class_of(line, self._own) for line in lines if self._own)
        return next(filter(None, chain(own, map(self._built_in_class, lines))), UNKNOWN)

    def transient(self, name: str) -> bool:
        for rule in (*self._own, *self._built_in):
            if rule.failure_class == name and rule.transient is not None:
                return rule.transient
        return False


def _class_of(line: str, rules: Sequence[ClassRule]) -> str | None:
    return next((rule.failure_class for rule in rules if rule.matches(line)), None)
