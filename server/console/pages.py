"""What every page is made with."""

from dataclasses import dataclass
from datetime import UTC
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import AfterValidator

from toedac.domain.base import format_duration
from toedac.domain.phases import name_of
from toedac.domain.text import SHORT_ID, byte_size, clean, count, shorten
from toedac.domain.variables import concealed
from toedac.projections.browsing import Browser
from toedac.projections.changes.excerpts import contrast, patch_excerpt
from toedac.projections.narrate.phrases import (
    OUTCOMES,
    in_trials,
    in_words,
    own_record,
    wait_for_reset,
    what_was_tried,
    worked,
)
from toedac.projections.narrate.reasons import ORIGINS, SEARCHES
from toedac.projections.verdicts import takes_always, verdicts
from toedac.server.auth import CallersService
from toedac.server.console import wording
from toedac.server.state import state_of
from toedac.service import Service

Text = Annotated[str, AfterValidator(lambda text: clean(text.replace("\r\n", "\n")))]
"""Browsers send every line break as CRLF, and a shell would take the CR for part of a word."""
PageNumber = Annotated[int, Query(ge=1, le=10**9)]

_templates = Environment(
    loader=PackageLoader("toedac.server.console"),
    autoescape=True,
    finalize=wording.visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    concealed=concealed,
    short=lambda name: name[:SHORT_ID],
    utc=lambda moment: moment.astimezone(UTC),
    duration=format_duration,
    words=in_words,
    wait_for_reset=wait_for_reset,
    step=name_of,
    shorten=shorten,
    counted=count,
    fit=wording.fit,
    with_code=wording.with_code,
    percent=wording.percent,
    number=wording.number,
    size=byte_size,
    patch_excerpt=patch_excerpt,
)


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


_templates.globals.update(
    link=link,
    contrast=contrast,
    tried=what_was_tried,
    verdicts=verdicts,
    takes_always=takes_always,
    OUTCOMES=OUTCOMES,
    ORIGINS=ORIGINS,
    worked=worked,
    in_trials=in_trials,
    own_record=own_record,
    SEARCHES=SEARCHES,
)


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)


@dataclass(frozen=True)
class Visit:
    """A request of someone who is signed in."""

    request: Request
    service: Service
    browser: Browser
    position: int
    """Taken before anything is read, so that a page never seems newer than it is."""

    def here(self, **changes: object) -> str:
        """This page's address with other parameters; None drops one."""
        query = {**self.request.query_params, "answered": None, **changes}
        return link(self.request.url.path, **query)

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return render(template, status, visit=self, user=self.service.caller, **values)


def _visit(request: Request, service: CallersService) -> Visit:
    browser = state_of(request).browser
    return Visit(request, service, browser, browser.position())


ThisVisit = Annotated[Visit, Depends(_visit)]
