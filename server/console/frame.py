"""What surrounds the pages: signing in, errors, static files, and news of the log's growth."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, PlainTextResponse, Response

from toedac.server.auth import LOGIN
from toedac.server.console.pages import ThisVisit, render

router = APIRouter()
_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# Not guessed from the machine's tables: browsers refuse a script of any other type.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _STATIC:
        raise HTTPException(404)
    return FileResponse(_STATIC[name], media_type=_TYPES.get(_STATIC[name].suffix))


@router.get(LOGIN)
def login(next: str = "/", failed: str = "") -> Response:
    return render("login.html", next=next, failed=failed)


@router.get("/position")
def position(visit: ThisVisit) -> Response:
    return PlainTextResponse(str(visit.position))
