"""Reading an agent's JSON lines, which can hold anything at all."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from toedac.domain.text import clean

# An id comes back as an argument, so it must not look like an option.
_ID = re.compile(r"\w[!-~]{0,255}", re.ASCII)
_LARGEST = 10**12


@dataclass(frozen=True)
class Data:
    """A JSON value. What is missing or of the wrong type reads as empty."""

    value: object = None

    def __getitem__(self, key: str) -> "Data":
        return Data(self.value.get(key) if isinstance(self.value, dict) else None)

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def members(self) -> list["Data"]:
        values = list(self.value.values()) if isinstance(self.value, dict) else self.value
        return [Data(value) for value in values] if isinstance(values, list) else []

    @property
    def text(self) -> str:
        return clean(self.value) if isinstance(self.value, str) else ""

    @property
    def id(self) -> str | None:
        return self.text if _ID.fullmatch(self.text) else None

    @property
    def amount(self) -> float | None:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float):
            return None
        return self.value if 0 <= self.value <= _LARGEST else None

    @property
    def count(self) -> int | None:
        return None if self.amount is None else int(self.amount)


def parse(text: str) -> Data:
    with suppress(ValueError, RecursionError):
        return Data(json.loads(text))
    return Data()


class Output:
    def __init__(self, output: str) -> None:
        # Not splitlines(): JSON strings can hold U+2028 as it is.
        lines = output.split("\n")
        self._events = [parse(line) for line in lines if line.startswith("{")]
        self.plain = [clean(line) for line in lines if not line.startswith("{")]

    def all(self, kind: str) -> list[Data]:
        return [event for event in self._events if event["type"].text == kind]

    def last(self, kind: str) -> Data:
        return last(self.all(kind))


def last(values: Iterable[Data]) -> Data:
    return [Data(), *values][-1]


def told(line: str, tell: Callable[[Data], Iterable[str]]) -> str:
    """An event in the words of ``tell``. What is no event, such as a warning, stays as it is."""
    event = parse(line) if line.startswith("{") else Data()
    return "\n".join(tell(event)) if event["type"].text else line
