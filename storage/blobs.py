"""Bytes stored under their SHA-256, with or before the events that refer to them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

from toedac.domain.errors import Pruned, Purged, Unreadable
from toedac.storage.database import Cursor, Database
from toedac.storage.queries import SQL
from toedac.storage.space.claims import Claims

PURGED_NOTE = b"[purged]\n"
_BATCH_BYTES = 4 * 2**20


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


@dataclass(frozen=True)
class Tombstone:
    hash: str
    at: datetime
    actor: str
    reason: str
    pruned: bool

    def __str__(self) -> str:
        why = f": {self.reason}" if self.reason else ""
        how = "pruned" if self.pruned else "purged"
        return f"{how} by {self.actor} on {self.at.astimezone(UTC):%Y-%m-%d}{why}"

    def error(self) -> Purged:
        what = f"blob {self.hash[:12]} was"
        return Pruned(what, str(self)) if self.pruned else Purged(f"{what} {self}")


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database, self.claims = database, Claims(database)

    def get(self, key: str) -> bytes:
        rows = self._database.rows(SQL["blob"], [key])
        if not rows and (tombstone := self.tombstones([key]).get(key)):
            raise tombstone.error()
        if not rows or digest(rows[0]["content"]) != key:
            raise Unreadable(f"blob {key} is {'damaged' if rows else 'missing'}")
        return bytes(rows[0]["content"])

    def get_or_note(self, key: str) -> bytes:
        """For readers that can do without it: a purged blob reads as a line that says so."""
        try:
            return self.get(key)
        except Purged:
            return PURGED_NOTE

    def each(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """A few megabytes at a time. Those that are purged are passed over."""
        wanted = set(keys)
        sizes, batch, held = self.sizes(wanted), [], 0
        for key in sorted(wanted - sizes.keys() - self.tombstones(wanted - sizes.keys()).keys()):
            raise Unreadable(f"blob {key} is missing")
        for place, (key, size) in enumerate(sizes.items(), 1):
            batch.append(key)
            held += size
            if held >= _BATCH_BYTES or place == len(sizes):
                for row in self._database.rows(SQL["blobs"], [batch]):
                    if digest(row["content"]) != row["hash"]:
                        raise Unreadable(f"blob {row['hash']} is damaged")
                    yield row["hash"], bytes(row["content"])
                batch, held = [], 0

    @contextmanager
    def writing(self, cursor: Cursor | None = None) -> Iterator[Callable[[str, bytes], None]]:
        """Gives a function that stores a blob. It sends a few megabytes at a time."""
        batch: dict[str, bytes] = {}
        held = 0

        def send() -> None:
            run = cursor.execute if cursor else self._database.rows
            if batch:
                run(SQL["keep_blobs"], [list(batch), list(batch.values())])
            batch.clear()

        def write(key: str, content: bytes) -> None:
            nonlocal held
            held = len(content) + (held if batch else 0)
            batch[key] = content
            if held >= _BATCH_BYTES:
                send()

        yield write
        send()

    def sizes(self, keys: Iterable[str]) -> dict[str, int]:
        return {r["hash"]: r["size"] for r in self._database.rows(SQL["blob_sizes"], [list(keys)])}

    def tombstones(self, keys: Iterable[str], local: bool = False) -> dict[str, Tombstone]:
        """Of those that are gone. ``local`` leaves only those that will never be stored again."""
        rows = self._database.rows(SQL["tombstones"], [list(keys), local])
        return {row["hash"]: Tombstone(**row) for row in rows}

    def require_unpruned(self, keys: Iterable[str]) -> None:
        for tombstone in self.tombstones(keys).values():
            if tombstone.pruned:
                raise tombstone.error()

    def erasures(self) -> str:
        """A mark that changes whenever a blob is erased, and differs between databases."""
        return str(self._database.rows(SQL["erasures"])[0]["mark"])

    def unsound(self, keys: set[str]) -> set[str]:
        """Those that are missing, or no longer match their hash."""
        return keys - {r["hash"] for r in self._database.rows(SQL["sound_blobs"], [list(keys)])}
