"""Naming a failure's class, by the owner's rules and then the built-in ones."""

import re
from collections.abc import Sequence
from functools import cached_property

from pydantic import Field, field_validator

from toedac.domain.base import Model
from toedac.experience.diagnosis.causes import Reading, looks_like_error, read
from toedac.experience.diagnosis.found import UNKNOWN as UNKNOWN

_TRANSIENT = ("rate-limit", "timeout", "network")
_LASTING = (
    *("missing-dependency", "wrong-version", "platform", "broken-download", "untrusted"),
    *("permission", "resource", "missing-file", "conflict", "configuration", "needs-input"),
    *("syntax", "compile-error", "dependency-build", "crash"),
    *("refusal", "invalid-output", "assertion"),
)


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

    @property
    def classes(self) -> list[str]:
        own = (rule.failure_class for rule in self._own)
        return list(dict.fromkeys((*own, *_TRANSIENT, *_LASTING, UNKNOWN)))

    def classify(self, error: str) -> str:
        reading = read(error)
        return (self._own and self._own_class(reading)) or reading.failure_class

    def _own_class(self, reading: Reading) -> str | None:
        # What ended a program is near the end; a warning further up must not name the class.
        said = [line for line in reading.lines[::-1] if line.voice == "said"]
        for text, _, prefix in sorted(said, key=lambda line: not looks_like_error(line)):
            for rule in self._own:
                if rule.matches(text) or rule.matches((prefix + text).strip()):
                    return rule.failure_class
        return None

    def transient(self, name: str) -> bool:
        for rule in self._own:
            if rule.failure_class == name and rule.transient is not None:
                return rule.transient
        return name in _TRANSIENT
