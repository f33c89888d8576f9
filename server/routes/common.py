"""What the routes share: authentication first, idempotent writes, and paging."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from toedac.server import idempotency
from toedac.server.auth import caller_of
from toedac.server.errors import EXPLAINED, ErrorReply, explained, problem
from toedac.server.state import API

TaskId = Annotated[str, Path(description="A task's id, or a unique prefix.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="How many items a page has at most.")]
PAGE = 100
Values = dict[str, str | bool | int | float]
_ERRORS = {
    400: "The input cannot be used.",
    401: "The token is missing, unknown or revoked.",
    403: "The role, or the page's origin, may not do this.",
    404: "Nothing has that id.",
    409: "The task's state, or an earlier use of the Idempotency-Key, does not allow this.",
    413: "The body is too large.",
    422: "The request does not fit its schema.",
    503: "The database or another service is unavailable.",
}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def _key(
    key: Annotated[
        str | None,
        Header(
            alias=idempotency.HEADER,
            pattern=idempotency.PATTERN,
            description="Makes the request safe to repeat.",
        ),
    ] = None,
) -> None:
    """Only describes the header."""


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        writes = any(each.dependency is _key for each in self.dependencies)

        async def door(request: Request) -> Response:
            async def carry_out() -> Response:
                try:
                    return await handle(request)
                except EXPLAINED as error:
                    return problem(*explained(request, error))

            # Before the body is parsed, so that a stranger is told nothing else.
            request.state.caller = caller = await run_in_threadpool(caller_of, request)
            if writes and idempotency.HEADER in request.headers:
                return await idempotency.once(request, caller, carry_out)
            return await carry_out()

        return door


def routes(tag: str) -> APIRouter:
    return APIRouter(
        prefix=API,
        tags=[tag],
        route_class=_Route,
        responses={
            code: {"model": ErrorReply, "description": text} for code, text in _ERRORS.items()
        },
        generate_unique_id_function=lambda route: route.name,
    )


WRITE = [Depends(_key)]
