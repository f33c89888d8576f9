"""Errors as responses: JSON for programs, and a page for browsers."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from toedac.domain import errors
from toedac.domain.text import clean, shorten
from toedac.server.auth import Unauthenticated, came_from, to_login
from toedac.server.state import is_api

ErrorPage = Callable[[Request, int, str], Awaitable[Response]]
EXPLAINED = (errors.ToedacError, HTTPException, RequestValidationError)
_KINDS: list[tuple[type[Exception], int]] = [
    (Unauthenticated, 401),
    (errors.Forbidden, 403),
    (errors.NotFound, 404),
    (errors.Purged, 404),
    (errors.Refused, 409),
    (errors.BadInput, 400),
]
_CODES = {
    400: "bad_input",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    503: "unavailable",
}


class ErrorReply(BaseModel):
    """Why a request was not carried out."""

    error: str = Field(description=f"One of {', '.join(_CODES.values())}.")
    message: str = Field(description="The cause, and what to do.")


def as_problem(status: int, message: str) -> ErrorReply:
    return ErrorReply(
        error=_CODES.get(status) or HTTPStatus(status).name.lower(), message=clean(message)
    )


def problem(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse(as_problem(status, message).model_dump(), status, headers)


def explain_errors(server: FastAPI, page: ErrorPage) -> None:
    async def respond(request: Request, error: Exception) -> Response:
        status, message = explained(request, error)
        if is_api(request):
            response = problem(status, message)
        elif status == 401:
            here = request.url.path + f"?{request.url.query}" * bool(request.url.query)
            response = to_login(here if request.method == "GET" else came_from(request) or "/")
        else:
            response = await page(request, status, clean(message))
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in EXPLAINED:
        server.add_exception_handler(kind, respond)


def explained(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        errors = error.errors()[:6]
        # A list whose only item is wrong is also reported as too short.
        above = {e["loc"][:depth] for e in errors for depth in range(len(e["loc"]))}
        causes = [e for e in errors if e["type"] != "too_short" or e["loc"] not in above]
        skipped = 0 if is_api(request) else 1  # People know a field by its name alone.
        found = [f"{'.'.join(map(str, e['loc'][skipped:]))}: {e['msg']}" for e in causes[:5]]
        return 422, "; ".join(shorten(each, 300) for each in found)
    if isinstance(error, HTTPException):
        asked = f"{request.method} {shorten(request.url.path)}"
        known = {404: f"there is no route {asked}", 405: f"there is no route {asked}"}
        return error.status_code, known.get(error.status_code, error.detail)
    return next((status for kind, status in _KINDS if isinstance(error, kind)), 503), str(error)
