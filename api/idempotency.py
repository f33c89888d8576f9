"""A caller's key for a write, so that it is carried out at most once."""

import os
from contextlib import suppress
from datetime import timedelta

from psycopg.types.json import Jsonb

from toedac.domain.errors import Refused, Unavailable
from toedac.domain.work import Process
from toedac.execution.processes.identity import describe, is_alive
from toedac.storage.database import Database
from toedac.storage.ids import new_id
from toedac.tokens import SQL

_KEPT = timedelta(days=7)


class IdempotencyKey:
    def __init__(self, database: Database, caller: str, key: str, request: str) -> None:
        self.answer: tuple[bytes, int] | None = None
        """The body and status that an earlier request with this key got."""
        self._rows, self._me = database.rows, describe(os.getpid(), new_id())
        claimant = Jsonb(self._me.model_dump())
        self._fields = {"caller": caller, "key": key, "request": request, "claimant": claimant}
        self._rows(SQL["forget_old_keys"], [_KEPT])

    def take(self) -> bool:
        """Whether the write is this request's to carry out."""
        self._rows(SQL["claim_key"], self._fields)
        for row in self._rows(SQL["key"], self._fields):
            claimant = Process.model_validate(row["claimant"])
            if claimant.mark == self._me.mark:
                return True
            if row["request"] != self._fields["request"]:
                raise Refused("this Idempotency-Key was used for another request; take a new one")
            if row["body"]:
                self.answer = bytes(row["body"]), row["status"]
            elif row["status"] or is_alive(claimant) is False:
                raise Refused(
                    "the first request with this Idempotency-Key was cut off, and may have had its "
                    "effect; look, and if it had none use a new key"
                )
        return False

    def settle(self, status: int, body: bytes | memoryview) -> None:
        # A refusal has changed nothing, so its key is free again. A 503 may have.
        query = "release_key" if 400 <= status < 500 else "settle_key"
        with suppress(Unavailable):
            self._rows(SQL[query], self._fields | {"status": status, "body": body})
