"""Reaching a reasoner over HTTP: its address, its key, and a deadline for the whole call."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from typing import TypeVar

import httpx2

from toedac.domain.errors import BadInput
from toedac.execution.waiting import Background

T = TypeVar("T")
_GRACE = 1.0


def checked_url(setting: str, text: str) -> str:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, ValueError) as error:
        raise BadInput(f"reasoner.{setting}: is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise BadInput(f"reasoner.{setting}: must start with http:// or https:// and name a host")
    if any(map(str.isspace, text)) or not 0 < (url.port or 80) < 65536:
        raise BadInput(f"reasoner.{setting}: is not a valid URL: it has a space or a bad port")
    if url.userinfo:
        raise BadInput(
            f"reasoner.{setting}: holds a password, which would be stored for good; "
            "put a token in a variable and name that in reasoner.key"
        )
    return text


def key_from(variable: str | None) -> str | None:
    if variable is None:
        return None
    if not (variable.isascii() and variable.isidentifier()):
        # Not quoted, since it may be the key itself.
        raise BadInput("reasoner.key: must be the name of an environment variable, not the key")
    if not (key := os.environ.get(variable, "").strip()):
        raise BadInput(f"reasoner.key: the environment variable {variable} is not set")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"reasoner.key: {variable} holds characters that a header cannot carry")
    return key


def is_loopback(url: str) -> bool:
    host = httpx2.URL(url).host
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def client_for(url: str) -> httpx2.AsyncClient:
    """Follows no redirect, and leaves the time limit to ``within``."""
    return httpx2.AsyncClient(trust_env=not is_loopback(url), timeout=None, follow_redirects=False)


def within(seconds: float, call: Callable[[], Awaitable[T]]) -> T:
    """Raise TimeoutError if the call takes longer, however steadily its reply trickles in."""

    async def limited() -> T:
        async with asyncio.timeout(seconds):
            return await call()

    # In its own thread: the caller's may have a loop, and a name lookup cannot be cancelled.
    work = Background(lambda: asyncio.run(limited()))
    if not work.finished(seconds + _GRACE):
        raise TimeoutError
    if work.error:
        raise work.error
    return work.result
