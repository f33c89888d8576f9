"""Points of a task's history, as people write them: an event's version, or a time."""

import re
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from toedac.domain.base import parse_duration
from toedac.domain.errors import BadInput
from toedac.domain.text import shorten

if TYPE_CHECKING:
    from toedac.storage.log import Log

READERS_ZONE = ContextVar[tzinfo | None]("READERS_ZONE", default=None)
"""What "local" means while a browser is served. Otherwise it is this machine's zone."""


def moment(option: str, text: str, also: str = "") -> datetime:
    """An ISO time, local unless it has a zone; a time of today; or a duration ago, such as 7d."""
    text = text.strip()
    try:
        if re.fullmatch(r"[\d.]+ ?[smhd].*", text):
            seconds = parse_duration(text.removesuffix("ago"))
            return datetime.now(UTC) - timedelta(seconds=float(str(seconds)))
        today = f"{_now():%F} " if re.match(r"\d\d:\d\d", text) else ""
        return _placed(datetime.fromisoformat(today + text))
    except (ValueError, OverflowError):
        raise BadInput(
            f"{option} takes {also}a time, such as 2026-03-01T14:30:00, 14:30 or 2h, "
            f'not "{shorten(text, 60)}"'
        ) from None


def _now() -> datetime:
    return datetime.now(UTC).astimezone(READERS_ZONE.get())


def _placed(typed: datetime) -> datetime:
    return typed.replace(tzinfo=typed.tzinfo or READERS_ZONE.get()).astimezone(UTC)


def read_point(log: "Log", task: str, point: str | int, option: str = "POINT") -> int | datetime:
    """A version that the task has, or any time. ``option`` names the input in errors."""
    text = str(point).strip()
    if not (text.isascii() and text.removeprefix("-").isdigit()):
        return moment(option, text, "a version or ")
    last = log.last_version(task)
    if len(text) > 18 or not 1 <= int(text) <= last:
        raise BadInput(f"task {task} has no event {text[:30]}; its versions are 1 to {last}")
    return int(text)


def resolve(log: "Log", task: str, point: str | int, option: str = "POINT") -> int:
    """The version that the task had at that point."""
    found = read_point(log, task, point, option)
    version = found if isinstance(found, int) else log.version_at(task, found)
    if not version:
        raise BadInput(f"task {task} did not exist yet at {point}")
    return version
