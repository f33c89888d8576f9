"""Reading a project's files. One that is absent or malformed declares nothing.

The tool that reads a malformed manifest will say what is wrong with it, and that is the failure.
"""

import ast
import configparser
import json
import os
import tomllib
import warnings
from pathlib import Path
from typing import Any

from toedac.domain.text import as_shown
from toedac.storage.files.decoding import decode
from toedac.storage.files.looking import bytes_of

_MOST_BYTES = 2**24


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a name that is too long.


def text(path: Path) -> str:
    return as_shown(decode(bytes_of(path, _MOST_BYTES)))


def toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text(path))
    except (ValueError, RecursionError):
        return {}


def json_object(path: Path) -> dict[str, Any]:
    try:
        return table(json.loads(text(path)))
    except (ValueError, RecursionError):
        return {}


def ini(content: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(content)
    except (configparser.Error, AttributeError):
        return {}
    return {name: {k: v or "" for k, v in parser[name].items()} for name in parser.sections()}


def syntax(path: Path) -> list[ast.AST]:
    """Every node of a Python file, which is never run."""
    return syntax_of(text(path))


def syntax_of(source: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def table(data: Any, *keys: str) -> dict[str, Any]:
    found = at(data, *keys)
    return found if isinstance(found, dict) else {}


def items(data: Any, *keys: str) -> list[Any]:
    found = at(data, *keys)
    return found if isinstance(found, list) else []


def lines(data: Any, *keys: str) -> list[str]:
    """Of a list of strings, or of one string."""
    found = at(data, *keys)
    every = [item for item in items(found) or [found] if isinstance(item, str)]
    return [line.strip() for item in every for line in item.splitlines() if line.strip()]
