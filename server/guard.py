"""What every request must pass before it is routed, and the headers that every response gets."""

import asyncio
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toedac.domain.text import shorten
from toedac.server.errors import problem

LARGEST_BODY = 4 * 2**20
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HOST = re.compile(r"(\[[0-9a-f:]+\]|[a-z0-9._-]+)(?::([0-9]{1,5}))?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, browsers would send "Origin: null" with the console's own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str] = ()) -> None:
        self._app = app
        self._hosts = {*LOOPBACK, *map(str.lower, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        begun = False

        async def send_guarded(message: Message) -> None:
            nonlocal begun
            if message["type"] == "http.response.start":
                begun = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._admit(scope, receive, send_guarded)
        except asyncio.CancelledError:  # uvicorn's last step in stopping. It would log a traceback.
            if not begun:
                cause = "the server is stopping; the request may have had its effect"
                await problem(503, cause)(scope, receive, send_guarded)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(Headers(scope=scope)):
            return await refusal(scope, receive, send)
        # Read here, since a chunked body does not say how long it is.
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > LARGEST_BODY:
                return await _too_large()(scope, receive, send)
        await self._app(scope, replaying(bytes(body), receive), send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        named = _HOST.fullmatch(host)
        # Refusing other names stops DNS rebinding.
        if not named or named[1] not in self._hosts or int(named[2] or 0) > 65535:
            hint = "use 127.0.0.1, or name it with `toedac serve --allow-host`"
            return problem(400, f'this server is not "{shorten(host, 80)}"; {hint}')
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return problem(403, f'pages of "{shorten(origin, 80)}" may not call this server')
        size = int(headers.get("content-length", 0))
        return _too_large(f"{size:,} bytes, ") if size > LARGEST_BODY else None


def replaying(body: bytes, receive: Receive) -> Receive:
    """For a request whose body has been read: it gives that, and then what else comes."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def _too_large(size: str = "") -> Response:
    return problem(413, f"the request's body is {size}larger than {LARGEST_BODY // 2**20} MB")
