"""What the requests to one server share."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection

from toedac.app import App
from toedac.tokens import Tokens

API = "/api/v1"


@dataclass
class Site:
    app: App
    tokens: Tokens
    stopping: bool = False
    """Streams end once this is set."""


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site


def is_api(request: HTTPConnection) -> bool:
    return bool(request.scope["path"].startswith("/api/"))
