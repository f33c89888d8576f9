"""Reading threads, tasks and their past."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Response

from toedac.domain.phases import Phase
from toedac.domain.state import Status
from toedac.projections.changes.diff import Difference
from toedac.projections.decision import Decision
from toedac.projections.live import AgentOutput
from toedac.projections.points import moment
from toedac.projections.report import Report
from toedac.projections.threads import ThreadReport, ThreadSummary
from toedac.projections.timeline.lines import Selection, TimelineEntry
from toedac.rows import EvidenceItem, Page, TaskSummary
from toedac.server.auth import CallersService
from toedac.server.media import MEDIA_TYPES, piece_of_evidence
from toedac.server.routes.common import PAGE, After, Limit, TaskId, routes

router = routes("history")
_POINT = "An event's version, or a time."
_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in MEDIA_TYPES}}}
Descendants = Annotated[bool, Query(description="Merge in the events of the tasks below.")]


def _selection(
    phase: Annotated[list[Phase] | None, Query()] = None,
    type: Annotated[list[str] | None, Query(description="An event's type, or its family.")] = None,
    action: Annotated[str | None, Query(description="An action, probe or criterion.")] = None,
    session: Annotated[int | None, Query(ge=1, le=10**9)] = None,
    failures: Annotated[bool, Query(description="Only what went wrong.")] = False,
    text: Annotated[str | None, Query(description="Words in the summary, in any order.")] = None,
    since: Annotated[str | None, Query(description="A time, or a duration ago.")] = None,
    until: str | None = None,
) -> Selection:
    selection = Selection(
        since=moment("since", since) if since else None,
        until=moment("until", until) if until else None,
        phases=tuple(phase or ()),
        types=tuple(type or ()),
        action=action,
        session=session,
        failures=failures,
        text=text,
    )
    selection.parameters()  # Refuses an unknown type before a stream has begun.
    return selection


Selected = Annotated[Selection, Depends(_selection)]


@router.get("/threads")
def list_threads(
    service: CallersService, after: After = None, limit: Limit = PAGE
) -> Page[ThreadSummary]:
    """Threads, the latest first."""
    return service.history.threads(after, limit)


@router.get("/threads/{thread}")
def show_thread(service: CallersService, thread: str) -> ThreadReport:
    """One thread, with the criteria that must still hold."""
    return service.threads.report(thread)


@router.get("/threads/{thread}/timeline")
def thread_timeline(
    service: CallersService,
    thread: str,
    selection: Selected,
    descendants: Descendants = False,
    after: After = None,
    limit: Limit = PAGE,
) -> Page[TimelineEntry]:
    """The events of its tasks, the oldest first."""
    history = service.history
    return history.timeline(history.thread(thread).id, selection, descendants, after, limit)


@router.get("/tasks")
def list_tasks(
    service: CallersService,
    status: Status | None = None,
    project: str | None = None,
    after: After = None,
    limit: Limit = PAGE,
) -> Page[TaskSummary]:
    """Tasks, the newest first."""
    return service.history.tasks(status, project, after, limit)


@router.get("/tasks/{task}")
def show_task(
    service: CallersService,
    task: TaskId,
    at: Annotated[str | None, Query(description=_POINT)] = None,
) -> Report:
    """A task, now or `at` a point of its history."""
    return service.history.show(task, at)


@router.get("/tasks/{task}/timeline")
def timeline(
    service: CallersService,
    task: TaskId,
    selection: Selected,
    descendants: Descendants = False,
    after: After = None,
    limit: Limit = PAGE,
) -> Page[TimelineEntry]:
    """Its events, the oldest first."""
    return service.history.timeline(task, selection, descendants, after, limit)


@router.get("/tasks/{task}/output")
def agent_output(service: CallersService, task: TaskId) -> Page[AgentOutput]:
    """The latest lines of each agent that is at work for it or its descendants."""
    return Page(items=service.history.output(task), next=None)


@router.get("/tasks/{task}/diff")
def diff(
    service: CallersService,
    task: TaskId,
    before: Annotated[str, Query(alias="from", description=_POINT)],
    after: Annotated[str, Query(alias="to", description=_POINT)],
    files: Annotated[bool, Query(description="Compare the workspace too.")] = False,
) -> Difference:
    """What changed `from` one point `to` another."""
    return service.history.diff(task, before, after, files)


@router.get("/tasks/{task}/decisions/{version}")
def decision(
    service: CallersService, task: TaskId, version: Annotated[int, Path(ge=1)]
) -> Decision:
    """Why a choice, an estimate or a stop went as it did."""
    return service.history.decision(task, version)


@router.get("/tasks/{task}/evidence")
def list_evidence(
    service: CallersService, task: TaskId, after: After = None, limit: Limit = PAGE
) -> Page[EvidenceItem]:
    """Its evidence and artifacts."""
    return service.history.evidence(task, after, limit)


@router.get("/tasks/{task}/evidence/{hash}", response_class=Response, responses=_BYTES)
def read_evidence(
    service: CallersService,
    task: TaskId,
    hash: str,
    name: Annotated[str | None, Query(description="Which of those with the same bytes.")] = None,
) -> Response:
    """One piece, byte for byte."""
    item, content = service.history.piece(task, hash, name)
    return piece_of_evidence(task, item.name, content)
