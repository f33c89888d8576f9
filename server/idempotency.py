"""Idempotency-Key: a write is carried out at most once, and its answer is given again."""

import asyncio
import json
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from psycopg.types.json import Jsonb

from toedac.access import Caller
from toedac.domain.errors import BadInput, Refused, Unavailable
from toedac.domain.work import Process
from toedac.execution.processes.identity import describe, is_alive
from toedac.server.queries import SQL
from toedac.server.state import state_of
from toedac.storage.ids import new_id

HEADER = "Idempotency-Key"
PATTERN = "^[!-~]{1,255}$"
_KEPT = timedelta(days=7)
_PATIENCE = 60.0


async def once(
    request: Request, caller: Caller, carry_out: Callable[[], Awaitable[Response]]
) -> Response:
    """``carry_out`` turns errors into responses."""
    claim = _Claim(request, caller, await request.body())
    if earlier := await claim.take():
        return earlier
    try:
        response = await carry_out()
    except Exception:
        await claim.run("settle_key", status=500, body=b"")
        raise
    # A refusal has changed nothing, so its key is free again. A 503 may have.
    refused = 400 <= response.status_code < 500
    with suppress(Unavailable):
        query = "release_key" if refused else "settle_key"
        await claim.run(query, status=response.status_code, body=response.body)
    return response


class _Claim:
    def __init__(self, request: Request, caller: Caller, body: bytes) -> None:
        key = request.headers[HEADER]
        if not re.fullmatch(PATTERN, key):
            raise BadInput(f"{HEADER} must be 1 to 255 ASCII characters, with no space")
        self._shared = state_of(request)
        self._me = describe(os.getpid(), new_id())
        self._fields = {
            "caller": f"{caller.role}:{caller.name}",
            "key": key,
            "request": _fingerprint(request, body),
            "claimant": Jsonb(self._me.model_dump()),
        }

    async def take(self) -> Response | None:
        """None if the write is this request's to carry out, and otherwise its answer."""
        await run_in_threadpool(self._shared.app.log.database.rows, SQL["forget_old_keys"], [_KEPT])
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and not self._shared.stopping:
            await self.run("claim_key")
            for row in await self.run("key"):
                claimant = Process.model_validate(row["claimant"])
                if claimant.mark == self._me.mark:
                    return None
                if answer := self._answer_in(row, claimant):
                    return answer
            await asyncio.sleep(0.1)
        raise Refused(f"the first request with this {HEADER} has no answer yet; ask again later")

    async def run(self, query: str, **more: object) -> list[dict[str, Any]]:
        rows = self._shared.app.log.database.rows
        return await run_in_threadpool(rows, SQL[query], self._fields | more)

    def _answer_in(self, row: dict[str, Any], claimant: Process) -> Response | None:
        if row["request"] != self._fields["request"]:
            raise Refused(f"this {HEADER} was used for another request; take a new one")
        if row["body"]:
            replayed = {"Idempotent-Replayed": "true"}
            return Response(bytes(row["body"]), row["status"], replayed, "application/json")
        if row["status"] or is_alive(claimant) is False:
            raise Refused(
                f"the first request with this {HEADER} was cut off, and may have had its effect; "
                "look, and if it had none use a new key"
            )
        return None


def _fingerprint(request: Request, body: bytes) -> str:
    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body), sort_keys=True).encode()
    return sha256(ascii((request.scope["path"], body)).encode()).hexdigest()
