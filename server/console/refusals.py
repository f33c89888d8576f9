"""What a browser gets for an error: the form that it sent, with the cause, or else a plain page.

A route need do nothing for this but raise. The form's page is asked for again, and filled in.
"""

from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse, Response
from starlette.types import Message

from toedac.server.auth import SIGN_IN, came_from, local
from toedac.server.console.pages import render
from toedac.server.console.refilling import SOURCE, Submission, refilled
from toedac.server.guard import replaying

_OF_INPUT = (400, 403, 404, 409, 422)
_AGAIN = "toedac.again"


async def error_page(request: Request, status: int, message: str) -> Response:
    if status in _OF_INPUT and _AGAIN not in request.scope:
        given = await request.form() if request.method == "POST" else request.query_params
        fields = [(name, value) for name, value in given.multi_items() if isinstance(value, str)]
        sent = Submission(request.method, request.scope["path"], fields)
        for address in _sources(request, sent):
            page = await _drawn(request, address)
            if page and (filled := refilled(page, address, sent, message)):
                return HTMLResponse(filled, status)
    # This reads nothing, since the database may be what failed.
    return render("error.html", status, title=HTTPStatus(status).phrase, message=message)


def _sources(request: Request, sent: Submission) -> list[str]:
    """The pages that may hold the form."""
    before = came_from(request)
    if sent.method == "POST":
        return [*map(local, sent.values(SOURCE)[:1]), before] if before else []
    return list(filter(None, (before, request.url.path))) if sent.fields else []


async def _drawn(request: Request, address: str) -> str | None:
    """That page of the console, as this visitor would get it."""
    place = urlsplit(address)
    path = unquote(place.path)
    if path.startswith(("/api/", SIGN_IN)):
        return None
    of_connection = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")
    scope = {key: value for key, value in request.scope.items() if key in of_connection} | {
        "method": "GET",
        "path": path,
        "query_string": place.query.encode(),
        "headers": [pair for pair in request.headers.raw if not pair[0].startswith(b"content-")],
        _AGAIN: True,
    }
    answer: list[Message] = []

    async def send(message: Message) -> None:
        answer.append(message)

    await request.app(scope, replaying(b"", request.receive), send)
    start, *parts = answer
    is_page = dict(start["headers"]).get(b"content-type", b"").startswith(b"text/html")
    if start["status"] != 200 or not is_page:
        return None
    return b"".join(part.get("body", b"") for part in parts).decode()
