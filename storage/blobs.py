"""Bytes stored under their SHA-256. They are written with the events that refer to them."""

from collections.abc import Iterable
from hashlib import sha256

from toedac.domain.errors import Unreadable
from toedac.storage.database import Database
from toedac.storage.queries import SQL


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> bytes:
        rows = self._database.rows(SQL["blob"], [key])
        if not rows or digest(rows[0]["content"]) != key:
            raise Unreadable(f"blob {key} is {'damaged' if rows else 'missing'}")
        return bytes(rows[0]["content"])

    def sizes(self, keys: Iterable[str]) -> dict[str, int]:
        return {r["hash"]: r["size"] for r in self._database.rows(SQL["blob_sizes"], [list(keys)])}

    def unsound(self, keys: set[str]) -> set[str]:
        """Those that are missing, or no longer match their hash."""
        return keys - {r["hash"] for r in self._database.rows(SQL["sound_blobs"], [list(keys)])}
