"""Searching experience."""

from typing import Annotated

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response
from pydantic import BaseModel

from toedac.server.console.pages import Text, ThisVisit

router = APIRouter(prefix="/experience")
_MATCHES = 20


class SearchForm(BaseModel):
    error: Text = ""
    target: Text = ""
    failure_class: Text = ""
    weak: bool = False


@router.get("")
def search(visit: ThisVisit, asked: Annotated[SearchForm, Query()]) -> Response:
    found, least = None, 0 if asked.weak else None
    if asked.error.strip() or asked.target.strip() or asked.failure_class:
        found = visit.service.experience.recall(
            asked.target, asked.error, asked.failure_class, _MATCHES, least
        )
    classes = visit.service.experience.classes
    return visit.page("experience.html", asked=asked, found=found, classes=classes)


@router.post("")
def search_a_log(visit: ThisVisit, asked: Annotated[SearchForm, Form()]) -> Response:
    """A pasted log may be too long for an address, and may hold secrets."""
    return search(visit, asked)
