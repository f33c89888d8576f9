"""A typed time is read in the zone in which the pages show times."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from fastapi import Request

from toedac.projections.points import READERS_ZONE


async def in_browsers_zone(request: Request) -> AsyncIterator[None]:
    """It is async so that the route, which runs in a thread, inherits the value."""
    token = READERS_ZONE.set(zone_of(request.cookies.get("toedac_zone", "")))
    try:
        yield
    finally:
        READERS_ZONE.reset(token)


def through_its_second(point: str) -> str:
    """Pages show whole seconds. The time beside an event must not lead to an earlier one."""
    return re.sub(r"(?<=\d:[0-5]\d:[0-5]\d)\s*\Z", ".999999", point, count=1)


def zone_of(cookie: str) -> tzinfo:
    """The script sends a name, and minutes east for a server that lacks it. Without it, UTC."""
    name, _, minutes = cookie.partition("|")
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    with suppress(ValueError, OverflowError):
        return timezone(timedelta(minutes=int(minutes)))
    return UTC
