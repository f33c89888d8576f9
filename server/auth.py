"""Who is calling: a program with a Bearer token, or a browser with a cookie."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import RedirectResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from toedac.access import Caller
from toedac.domain.errors import Forbidden, ToedacError
from toedac.server.state import state_of
from toedac.service import Service
from toedac.tokens import SIGN_IN_LASTS

LOGIN = "/login"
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


@router.get("/signin")
def sign_in_by_link(request: Request, token: str = "", next: str = "/") -> Response:
    cookie = state_of(request).tokens.sign_in(token.strip())
    if cookie is None:
        return RedirectResponse(f"{LOGIN}?failed=1", 303)
    response = RedirectResponse(_local(next), 303)
    response.set_cookie(
        _cookie_name(request),
        cookie,
        max_age=int(SIGN_IN_LASTS.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.post("/signin")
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


def _local(path: str) -> str:
    ours = path.startswith("/") and not path.startswith("//") and "\\" not in path
    return path if ours and path.isprintable() else "/"
