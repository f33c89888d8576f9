"""A task's evidence and artifacts. None of it is ever served as something that a browser runs."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from toedac.domain.errors import NotFound
from toedac.domain.text import SHORT_ID, shorten
from toedac.files import readable
from toedac.projections.evidence import Cited, meant
from toedac.server.console.pages import PageNumber, Text, ThisVisit
from toedac.server.console.previews import kind_of
from toedac.server.media import piece_of_evidence

router = APIRouter(prefix="/tasks/{task}/evidence")
_PAGE = 100
_END = 100_000
"""How much of each end of a long text is shown."""


def _asked_for(
    visit: ThisVisit, task: Text, key: Text, name: Text = "", at: int | None = None
) -> tuple[str, Cited]:
    task = visit.service.history.find(task)
    same_bytes = [each for each in visit.browser.replays.of(task).cited() if each.hash == key]
    if not same_bytes:
        raise NotFound(f'task {task[:SHORT_ID]} has no evidence "{shorten(key, 80)}"')
    return task, meant(same_bytes, name, at)


AskedFor = Annotated[tuple[str, Cited], Depends(_asked_for)]


@router.get("")
def listing(visit: ThisVisit, task: Text, page: PageNumber = 1) -> Response:
    task = visit.service.history.find(task)
    cited = visit.browser.replays.of(task).cited()
    shown = cited[(page - 1) * _PAGE : page * _PAGE]
    return visit.page(
        "evidence_list.html",
        lineage=visit.browser.lineage(task),
        pieces=shown,
        sizes=visit.browser.sizes({each.hash for each in shown}),
        total=len(cited),
        page=page,
        per_page=_PAGE,
    )


@router.get("/{key}")
def piece(visit: ThisVisit, asked: AskedFor) -> Response:
    task, cited = asked
    content = visit.browser.blob(cited.hash)
    kind = kind_of(content)
    text = readable(content) if kind == "text" else ""
    return visit.page(
        "evidence.html",
        lineage=visit.browser.lineage(task),
        cited=cited,
        size=len(content),
        kind=kind,
        parts=[text] if len(text) <= 2 * _END else [text[:_END], text[-_END:]],
    )


@router.get("/{key}/raw")
def raw(visit: ThisVisit, asked: AskedFor) -> Response:
    task, cited = asked
    return piece_of_evidence(task, cited.name, visit.browser.blob(cited.hash), download=True)
