"""A task's evidence and artifacts. None of it is ever served as something that a browser runs."""

from itertools import islice
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import Response

from toedac.domain.errors import NotFound
from toedac.domain.text import SHORT_ID, readable, shorten
from toedac.projections.browsing.replay import Cited
from toedac.server.console.pages import PageNumber, Text, ThisVisit, Visit
from toedac.server.console.previews import kind_of
from toedac.server.media import inert

router = APIRouter(prefix="/tasks/{task}/evidence")
_PAGE = 100
_END = 100_000
"""How much of each end of a long text is shown."""


@router.get("")
def listing(visit: ThisVisit, task: Text, page: PageNumber = 1) -> Response:
    task, cited = _cited(visit, task)
    shown = dict(islice(cited.items(), (page - 1) * _PAGE, page * _PAGE))
    return visit.page(
        "evidence_list.html",
        lineage=visit.browser.lineage(task),
        pieces=shown,
        sizes=visit.browser.sizes(shown),
        total=len(cited),
        page=page,
        per_page=_PAGE,
    )


@router.get("/{key}")
def piece(visit: ThisVisit, task: Text, key: Text) -> Response:
    task, cited, content = _piece(visit, task, key)
    kind = kind_of(content)
    text = readable(content) if kind == "text" else ""
    return visit.page(
        "evidence.html",
        lineage=visit.browser.lineage(task),
        key=key,
        cited=cited,
        size=len(content),
        kind=kind,
        parts=[text] if len(text) <= 2 * _END else [text[:_END], text[-_END:]],
    )


@router.get("/{key}/raw")
def raw(visit: ThisVisit, task: Text, key: Text) -> Response:
    _, cited, content = _piece(visit, task, key)
    name = quote(cited.name.rpartition(": ")[2].rpartition("/")[2] or key, safe="")
    response = inert(content)
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}"
    return response


def _cited(visit: Visit, prefix: str) -> tuple[str, dict[str, Cited]]:
    task = visit.service.history.find(prefix)
    return task, visit.browser.replays.of(task).cited()


def _piece(visit: Visit, prefix: str, key: str) -> tuple[str, Cited, bytes]:
    task, cited = _cited(visit, prefix)
    if key not in cited:
        raise NotFound(f'task {task[:SHORT_ID]} has no evidence "{shorten(key, 80)}"')
    return task, cited[key], visit.browser.blob(key)
