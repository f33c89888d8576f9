"""When a server can be asked again, from the headers of its reply."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from toedac.domain.base import parse_duration
from toedac.experience.diagnosis.resets import as_epoch

_RESET = re.compile(r"rate-?limit.*-reset")


def retry_after(headers: Mapping[str, str], now: datetime) -> datetime | None:
    return limit_resets({k: v for k, v in headers.items() if k.lower().startswith("retry-")}, now)


def limit_resets(headers: Mapping[str, str], now: datetime) -> datetime | None:
    """Only ever a time to come: waiting for a past one would be retrying without a bound."""
    values = {name.lower(): value.strip() for name, value in headers.items()}
    for name, unit in (("retry-after-ms", "ms"), ("retry-after", "")):
        if name in values and (moment := _moment(values[name] + unit, now)):
            return moment if moment > now else None
    resets = {
        name: moment
        for name, value in values.items()
        if _RESET.search(name) and (moment := _moment(value, now)) and moment > now
    }
    # Every limit is reported, also those that were not reached.
    spent = [at for name, at in resets.items() if values.get(_remaining(name)) == "0"]
    return max(spent) if spent else min(resets.values(), default=None)


def _remaining(name: str) -> str:
    return name.replace("reset", "remaining")


def _moment(text: str, now: datetime) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(number := parse_duration(text), float):
            return as_epoch(number) or now + timedelta(seconds=number)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
