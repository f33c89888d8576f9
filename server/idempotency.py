"""Idempotency-Key: a write is carried out at most once, and its answer is given again."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from toedac.access import Caller
from toedac.domain.errors import BadInput, Refused
from toedac.server.state import state_of

HEADER = "Idempotency-Key"
PATTERN = "^[!-~]{1,255}$"
_PATIENCE = 60.0


async def once(
    request: Request, caller: Caller, carry_out: Callable[[], Awaitable[Response]]
) -> Response:
    """``carry_out`` turns errors into responses."""
    shared, name = state_of(request), request.headers[HEADER]
    if not re.fullmatch(PATTERN, name):
        raise BadInput(f"{HEADER} must be 1 to 255 ASCII characters, with no space")
    asked = _fingerprint(request, await request.body())
    key = await run_in_threadpool(shared.service.upkeep.idempotency_key, caller, name, asked)
    deadline = time.monotonic() + _PATIENCE
    while not await run_in_threadpool(key.take):
        if key.answer:
            return Response(*key.answer, {"Idempotent-Replayed": "true"}, "application/json")
        if shared.stopping or time.monotonic() > deadline:
            raise Refused(
                f"the first request with this {HEADER} has no answer yet; ask again later"
            )
        await asyncio.sleep(0.1)
    try:
        response = await carry_out()
    except Exception:
        await run_in_threadpool(key.settle, 500, b"")
        raise
    await run_in_threadpool(key.settle, response.status_code, response.body)
    return response


def _fingerprint(request: Request, body: bytes) -> str:
    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body), sort_keys=True).encode()
    return sha256(ascii((request.scope["path"], body)).encode()).hexdigest()
