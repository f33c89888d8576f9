"""Who is calling: a program with a Bearer token, or a browser with a cookie."""

import re
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import RedirectResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from toedac.access import Caller
from toedac.domain.errors import Forbidden, ToedacError
from toedac.server.state import state_of
from toedac.service import Service
from toedac.tokens import SIGN_IN_LASTS

LOGIN, SIGN_IN = "/login", "/signin"
router = APIRouter(include_in_schema=False)
_bearer = HTTPBearer(auto_error=False, description="A token from `toedac token add`.")


class Unauthenticated(ToedacError):
    """No token, or one that is unknown or revoked."""


def caller_of(request: Request) -> Caller:
    tokens = state_of(request).tokens
    if (header := request.headers.get("authorization")) is not None:
        scheme, _, secret = header.partition(" ")
        if scheme.lower() == "bearer" and (caller := tokens.caller(secret.strip())):
            return caller
        raise Unauthenticated("the Bearer token is unknown or revoked; see `toedac token list`")
    cookie = request.cookies.get(_cookie_name(request))
    if not (caller := tokens.signed_in(cookie) if cookie else None):
        raise Unauthenticated('send "Authorization: Bearer TOKEN"; `toedac token add` makes one')
    if request.method not in ("GET", "HEAD"):
        _require_own_page(request)
    return caller


def current_service(
    request: Request, _: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Service:
    caller = getattr(request.state, "caller", None) or caller_of(request)
    return state_of(request).for_request(caller)


CallersService = Annotated[Service, Depends(current_service)]


def _require_own_page(request: Request) -> None:
    """The guard has refused any other origin; a cookie also needs the browser to name this one."""
    if "origin" not in request.headers and request.headers.get("sec-fetch-site") != "same-origin":
        raise Forbidden("a write with the console's cookie must come from the console's own pages")


@router.get(SIGN_IN)
def sign_in_by_link(request: Request, token: str = "", next: str = "/") -> Response:
    cookie = state_of(request).tokens.sign_in(token.strip())
    if cookie is None:
        return to_login(local(next), failed=1)
    response = RedirectResponse(local(next), 303)
    response.set_cookie(
        _cookie_name(request),
        cookie,
        max_age=int(SIGN_IN_LASTS.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.post(SIGN_IN)
def sign_in_by_form(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    _require_own_page(request)
    return sign_in_by_link(request, token, next)


@router.post("/signout")
def sign_out(request: Request) -> Response:
    _require_own_page(request)
    name = _cookie_name(request)
    state_of(request).tokens.sign_out(request.cookies.get(name, ""))
    response = RedirectResponse(LOGIN, 303)
    response.delete_cookie(name)
    return response


def _cookie_name(request: Request) -> str:
    # Cookies are not kept apart by port, and two servers must not sign each other out.
    return f"toedac_{urlsplit('//' + request.headers['host']).port or 80}"


def to_login(back: str, **query: object) -> Response:
    """``back`` is where signing in leads."""
    wanted = urlencode(query | ({} if back == "/" else {"next": back}))
    return RedirectResponse(f"{LOGIN}?{wanted}".rstrip("?"), 303)


def came_from(request: Request) -> str | None:
    """The address of the page of this server that led to the request."""
    origin = re.escape(request.headers.get("host", ""))
    found = re.fullmatch(f"https?://{origin}(/.*)", request.headers.get("referer", ""))
    return local(found[1]) if found else None


def local(path: str) -> str:
    ours = path.startswith("/") and not path.startswith("//") and "\\" not in path
    return path if ours and path.isprintable() else "/"
