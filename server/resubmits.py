"""A form that is sent twice, as by a double click, is carried out once. Both get its response."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from hashlib import sha256

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toedac.server.guard import replaying
from toedac.server.state import is_api

_LINGERS = 2.0
"""Seconds after the response. A browser that has had it shows another page by then."""


@dataclass
class _Submission:
    reply: list[Message] = field(default_factory=list)
    """Empty in the end if it crashed."""
    done: asyncio.Event = field(default_factory=asyncio.Event)
    expires: float = math.inf


class Resubmits:
    """Programs have Idempotency-Key for this, so the API is left alone."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._recent: dict[tuple[bytes, bytes], _Submission] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or is_api(Request(scope)):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        sender = _digest([request.headers.get(h) for h in ("cookie", "authorization", "origin")])
        key = sender, _digest([scope["path"], scope["query_string"], body])
        self._forget_for(key)
        if first := self._recent.get(key):
            await first.done.wait()
            if first.reply:
                return await _send_all(first.reply, send)
        reply: list[Message] = []

        async def keep(message: Message) -> None:
            reply.append(message)

        self._recent[key] = submission = _Submission()
        try:
            await self._app(scope, replaying(body, receive), keep)
            submission.reply = reply
        finally:
            # A refusal has changed nothing, and its cause may be gone the next time.
            refused = not submission.reply or 400 <= reply[0]["status"] < 500
            submission.expires = 0 if refused else time.monotonic() + _LINGERS
            submission.done.set()
        await _send_all(reply, send)

    def _forget_for(self, new: tuple[bytes, bytes]) -> None:
        """After another form of the same sender, as in pause, resume, pause, a repeat is meant."""
        for key, each in list(self._recent.items()):
            overtaken = key[0] == new[0] and key != new and each.done.is_set()
            if overtaken or each.expires < time.monotonic():
                del self._recent[key]


def _digest(parts: object) -> bytes:
    return sha256(ascii(parts).encode()).digest()


async def _send_all(reply: list[Message], send: Send) -> None:
    for message in reply:
        await send(dict(message))
