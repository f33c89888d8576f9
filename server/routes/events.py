"""A task's events as they happen, as server-sent events."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from toedac.domain.errors import ToedacError
from toedac.domain.state import FINAL
from toedac.projections.timeline.following import AT_WORK
from toedac.projections.timeline.lines import Selection, TimelineEntry
from toedac.server.auth import CallersService, caller_of
from toedac.server.errors import as_problem, explained
from toedac.server.routes.common import TaskId, routes
from toedac.server.routes.history import Descendants, Selected
from toedac.server.state import state_of
from toedac.service import Service
from toedac.service.history import position

router = routes("history")
Stop = Literal["rest", "final"]
_BATCH, _HEARTBEAT = 200, 15.0
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Lines of the timeline, then `end`.",
        "content": {"text/event-stream": {}},
    },
    204: {"description": "The stream that this Last-Event-ID belongs to is over."},
}


@router.get("/tasks/{task}/events", response_class=StreamingResponse, responses=_RESPONSES)
def follow(
    request: Request,
    service: CallersService,
    task: TaskId,
    selection: Selected,
    descendants: Descendants = False,
    after: Annotated[str | None, Query(description="A line's position.")] = None,
    stop: Annotated[Stop, Query(description="When nobody runs the task, or at its end.")] = "rest",
    last_event_id: Annotated[str | None, Header(description="Takes the place of after.")] = None,
) -> Response:
    """Its events, past and coming, as server-sent events."""
    start = position(last_event_id or after)
    stream = _Stream(
        request, service, service.history.find(task), selection, descendants, stop, start
    )
    if last_event_id and stream.is_over():
        return Response(status_code=204)  # Tells an EventSource not to connect again.
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(stream.messages(), 200, headers, "text/event-stream")


@dataclass
class _Stream:
    request: Request
    service: Service
    task: str
    selection: Selection
    descendants: bool
    stop: Stop
    after: int
    behind: bool = True
    ended: bool = False

    def is_over(self) -> bool:
        status, _ = self.service.history.standing(self.task)
        return self._ends_at(status) and not self._lines(1)

    def _lines(self, limit: int) -> list[TimelineEntry]:
        wanted = (self.task, self.selection, self.descendants, str(self.after), limit)
        return self.service.history.timeline(*wanted).items

    async def messages(self) -> AsyncIterator[str]:
        shared = state_of(self.request)
        while not (self.ended or shared.stopping):
            known = shared.pulse.end
            try:
                yield await shared.pulse.read(self._next) or ":\n\n"
            except ToedacError as error:
                told = as_problem(*explained(self.request, error))
                yield f"event: problem\ndata: {told.model_dump_json()}\n\n"
                return
            if not (self.behind or self.ended):
                await shared.pulse.wait(known, _HEARTBEAT, lambda: shared.stopping)

    def _next(self) -> str:
        caller_of(self.request)  # A token may be revoked while its stream is open.
        # In this order, so that the lines reach at least as far as the status.
        status, end = self.service.history.standing(self.task)
        lines = self._lines(_BATCH)
        text = "".join(
            f"id: {x.position}\ndata: {json.dumps(x.model_dump(mode='json'))}\n\n" for x in lines
        )
        self.behind = len(lines) == _BATCH
        self.after = max(self.after, lines[-1].position if lines else 0, 0 if self.behind else end)
        self.ended = not self.behind and self._ends_at(status)
        ending = f"event: end\nid: {self.after}\ndata: {json.dumps({'status': status})}\n\n"
        return text + ending * self.ended

    def _ends_at(self, status: str) -> bool:
        return status in FINAL if self.stop == "final" else status not in AT_WORK
