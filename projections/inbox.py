"""Every request, and whether it is still open."""

from collections.abc import Sequence

from toedac.domain.events import RequestAnswered, RequestOpened, RequestWithdrawn
from toedac.projections.queries import SQL
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged


def project_inbox(cursor: Cursor, batch: Sequence[Logged]) -> None:
    for position, record in batch:
        event = record.data
        if isinstance(event, RequestOpened):
            r = event.request
            offer = str(r.offer) if r.offer else None
            asked = (r.kind, r.reason, r.step, r.question, offer, r.limit, list(r.evidence))
            place = (r.id, position, record.stream)
            cursor.execute(SQL["open_request"], [*place, *asked, record.at, r.said])
        elif isinstance(event, RequestAnswered | RequestWithdrawn):
            cursor.execute(SQL["close_request"], [record.at, event.request])
