"""Searching experience."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Query
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from toedac.server.console.pages import Text, ThisVisit, link
from toedac.server.console.recent import Recent

router = APIRouter(prefix="/experience")
_MATCHES = 20


class SearchForm(BaseModel):
    error: Text = ""
    target: Text = ""
    failure_class: Text = ""
    weak: bool = False
    search: Text = ""
    """In place of the rest, the key of a search that was posted."""


_POSTED = Recent[SearchForm](50)


@router.get("")
def search(visit: ThisVisit, asked: Annotated[SearchForm, Query()]) -> Response:
    posted = _POSTED.get((visit.service.caller.name, asked.search))
    forgotten, asked = bool(asked.search) and posted is None, posted or asked
    found, least = None, 0 if asked.weak else None
    if asked.error.strip() or asked.target.strip() or asked.failure_class:
        found = visit.service.experience.recall(
            asked.target, asked.error, asked.failure_class, _MATCHES, least
        )
    classes = visit.service.experience.classes
    return visit.page(
        "experience.html", asked=asked, found=found, classes=classes, forgotten=forgotten
    )


@router.post("")
def search_a_log(visit: ThisVisit, asked: Annotated[SearchForm, Form()]) -> Response:
    """A pasted log may be too long for an address, and may hold secrets.

    So it is kept in memory, and its results get an address to which the browser can come back.
    """
    experience, key = visit.service.experience, secrets.token_urlsafe(12)
    if asked.failure_class not in ("", *experience.classes):
        experience.recall(failure_class=asked.failure_class)  # Refuses one that is unknown.
    _POSTED.put((visit.service.caller.name, key), asked)
    return RedirectResponse(link("/experience", search=key), 303)
