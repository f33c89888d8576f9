"""Errors that are shown to people as they are, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args


class ToedacError(Exception):
    """Says what happened, where, and what to do."""


class BadInput(ToedacError):
    """A file, an argument or an id cannot be used."""


class NotFound(BadInput):
    """Nothing has that id."""


class Refused(BadInput):
    """The task's state does not allow this command."""


class Forbidden(Refused):
    """The caller's role does not allow this command."""


class Superseded(Refused):
    """Another session has taken the task."""


class Unreadable(BadInput):
    """Stored data is damaged, or was written by a newer release."""


class Purged(Unreadable):
    """A blob was erased on purpose."""


class Pruned(Purged):
    """It was erased for its age."""

    def __init__(self, what: str, note: str) -> None:
        super().__init__(f"{what} {note}")
        self.note = note
        """By whom and when, in words."""


class Unavailable(ToedacError):
    """The database or another service cannot be reached."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest right name, or else all of them."""
    names = list(known)
    if near := get_close_matches(word.lower(), names, n=1):
        return f'; did you mean "{near[0]}"?'
    return f"; expected one of {', '.join(names)}" if 0 < len(names) <= 20 else ""


def require_one_of(literal: object, value: str | None, what: str) -> None:
    if value is not None and value not in get_args(literal):
        raise BadInput(f'"{value}" is not a {what}{suggest(value, get_args(literal))}')
