"""One told line for each event."""

from collections.abc import Sequence

from toedac.projections.narrate import narrate
from toedac.projections.queries import SQL
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged


def project_timeline(cursor: Cursor, batch: Sequence[Logged]) -> None:
    with cursor.copy(SQL["add_lines"]) as copy:
        for _, r in batch:
            copy.write_row((r.stream, r.version, r.at, r.type, r.phase, r.session, *narrate(r)))
