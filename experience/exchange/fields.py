"""Turning a row's fields, as people spell them, into a ``Row``."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, get_args

from toedac.domain.errors import suggest
from toedac.domain.failures import Strategy
from toedac.domain.text import as_shown, clean, shorten
from toedac.experience.reports import Row

REQUIRED = ("target", "error", "fix")
EXPORTED_ONLY = ("source", "trusted", "retracted", "at", "origin")
"""What an export tells and an import never believes."""
KNOWN = (*Row.model_fields, *EXPORTED_ONLY)
_ALIASES = {"class": "failure_class", "goal": "target"}
_TRUE = {
    *("true", "t", "yes", "y", "1", "1.0", "wahr", "ja", "vrai", "oui", "verdadero", "是"),
    *("success", "succeeded", "worked", "passed", "pass", "ok", "成功", "✓", "✔", "✅"),
}
_FALSE = {
    *("false", "f", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non", "falso", "否"),
    *("failure", "failed", "fail", "unsuccessful", "unresolved", "失败", "✗", "✘", "❌"),
}


class BadRow(Exception):
    """What is wrong with a row. Whoever reads the file knows its line."""


class BadFile(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    name = re.sub(r"[\W_]+", "_", written.casefold()).strip("_")
    return _ALIASES.get(name, name)


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen and name in KNOWN:
            raise BadRow(f"{name} is given twice")
        seen.add(name)


def to_row(fields: Mapping[str, Any]) -> Row:
    """``fields`` are keyed by ``field_name``. Those that mean nothing here are left out."""
    for name in fields:
        # Ignoring "recoverd" would turn every fix that failed into one that worked.
        if (meant := _misspelt(name)) and meant not in fields:
            raise BadRow(f'"{clean(name)}" is unknown; did you mean "{meant}"?')
    values: dict[str, Any] = {
        name: _text(name, fields.get(name)) for name in (*REQUIRED, "command", "project")
    }
    if strategy := _text("strategy", fields.get("strategy")):
        values["strategy"] = _strategy(strategy)
    for name in REQUIRED:
        if not values[name] and not (name == "fix" and strategy):
            raise BadRow(f"{name} is {'empty' if name in fields else 'missing'}")
    named = re.sub(r"[^\w-]+", "-", _text("class", fields.get("failure_class")))
    return Row(
        **values,
        recovered=_flag("recovered", fields.get("recovered"), True),
        instead=_flag("instead", fields.get("instead"), False),
        failure_class=named or None,
        id=fields["id"] if isinstance(fields.get("id"), str) else None,
    )


@lru_cache(maxsize=1024)
def _misspelt(name: str) -> str | None:
    near = (
        []
        if name in KNOWN
        else get_close_matches(name, [*REQUIRED, "strategy", "recovered"], 1, 0.8)
    )
    return near[0] if near else None


def _text(name: str, value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise BadRow(f"{name} must be text, not {_shown(value)}")
    return value.strip().rstrip("\0") if value and as_shown(clean(value)).strip() else ""


def _strategy(text: str) -> str:
    name = field_name(text).replace("_", "-")
    if name not in get_args(Strategy):
        raise BadRow(f"{_shown(text)} is not a strategy{suggest(name, get_args(Strategy))}")
    return name


def truth(value: object) -> bool | None:
    word = str(value).strip().casefold()
    return word in _TRUE if word in _TRUE or word in _FALSE else None


def _flag(name: str, value: object, default: bool) -> bool:
    if value is None or not str(value).strip():
        return default
    if (said := truth(value)) is None:
        raise BadRow(f"{name} must be true or false, not {_shown(value)}")
    return said


def _shown(value: object) -> str:
    return f'"{shorten(clean(str(value)), 60)}"'
