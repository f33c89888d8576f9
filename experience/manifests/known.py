"""The shipped table of well-known tools: which package brings what."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def known(section: str) -> dict[str, Any]:
    return _tables()[section]


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "known.toml").read_text(encoding="utf-8"))


def bringing(section: str, missed: str) -> list[str]:
    """``missed`` is spelt as in the table."""
    entries = known(section).items()
    return [name for name, brings in entries if any(fnmatchcase(missed, b) for b in brings)]
