"""Points of a task's history, as people write them: an event's version, or a time."""

import re
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from toedac.domain.errors import BadInput
from toedac.domain.text import shorten

if TYPE_CHECKING:
    from toedac.storage.log import Log

READERS_ZONE = ContextVar[tzinfo | None]("READERS_ZONE", default=None)
"""What "local" means while a browser is served. Otherwise it is this machine's zone."""
_DAY = 86400
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w wk wks week weeks", 7 * _DAY),
        ("mo month months", 30 * _DAY),
        ("y yr yrs year years", 365 * _DAY),
    )
    for name in names.split()
}
_SPAN = re.compile(r"(\d+(?:\.\d+)?|\.\d+|an?(?= )) ?([a-z]+),? ?(?:and (?=.))?")
_CLOCK = re.compile(r"(?:(today|yesterday) ?)?(\d\d?:\d\d.*)?", re.IGNORECASE)


def moment(option: str, text: str, also: str = "") -> datetime:
    """An ISO time, local unless it has a zone; one of today or yesterday; or a duration ago."""
    text = " ".join(text.split())
    try:
        if (seconds := _seconds_ago(text)) is not None:
            return datetime.now(UTC) - timedelta(seconds=seconds)
        return _placed(datetime.fromisoformat(_dated(text)))
    except (ValueError, OverflowError):
        raise BadInput(
            f"{option} takes {also}a time, such as 2026-03-01T14:30:00, 14:30, yesterday, 2h or "
            f'"3 weeks ago", not "{shorten(text, 60)}"'
        ) from None


def _now() -> datetime:
    return datetime.now(UTC).astimezone(READERS_ZONE.get())


def _placed(typed: datetime) -> datetime:
    return typed.replace(tzinfo=typed.tzinfo or READERS_ZONE.get()).astimezone(UTC)


def _seconds_ago(text: str) -> float | None:
    if text.lower() == "now":
        return 0
    words = text.lower().removesuffix("ago").strip()
    spans = _SPAN.findall(words) if len(words) < 100 and not _SPAN.sub("", words) else []
    # 3M may mean months or minutes.
    if not spans or any(unit not in _SECONDS for _, unit in spans) or re.search(r"\d ?M\b", text):
        return None
    return sum((1 if n.isalpha() else float(n)) * _SECONDS[unit] for n, unit in spans)


def _dated(text: str) -> str:
    if not (text and (match := _CLOCK.fullmatch(text))):
        return text
    day = _now().date() - timedelta(days=(match[1] or "").lower() == "yesterday")
    clock = match[2] or "00:00"
    return f"{day} {'0' * (clock[1] == ':')}{clock}"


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
