"""Reading from an error when its rate limit resets."""

import re
from datetime import UTC, datetime, timedelta

from toedac.domain.base import parse_duration

_LEAD = r"(?:retry.?after|(?:try again|retry|resets?|available again)(?: in| at| after)?)\W{1,3}"
_MOMENT = re.compile(
    _LEAD + r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.]*\d)?(?:Z|[+-][\d:]{5})?)", re.I
)
_EPOCH = re.compile(_LEAD + r"(\d{10})\b", re.I)
_UNIT = r"\d+(?:\.\d+)? ?(?:ms|s|m|h)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?)?(?![a-z])"
_DELAY = re.compile(
    _LEAD + rf"((?:{_UNIT} ?)+)|retry.?after\W{{1,3}}(\d{{1,7}})\b(?![:.-]\d)", re.I
)


def reset_time(error: str, now: datetime) -> datetime | None:
    try:
        if found := _MOMENT.findall(error):
            return datetime.fromisoformat(found[-1]).astimezone(UTC)
        if found := _EPOCH.findall(error):
            return datetime.fromtimestamp(int(found[-1]), UTC)
        if found := _DELAY.findall(error):
            short = re.sub(r"ec(ond)?s?|in(ute)?s?|ours?", "", "".join(found[-1]).lower())
            return now + timedelta(seconds=float(str(parse_duration(short))))
    except (ValueError, OverflowError):
        return None
    return None
