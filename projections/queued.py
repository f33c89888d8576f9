"""The unfinished tasks that were left to workers, and when each one's family last had news."""

from collections.abc import Sequence

from toedac.domain import events as ev
from toedac.projections.queries import SQL
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged

# Only these can change whether a worker is needed.
_NEWS = (ev.Submitted, ev.SessionStarted, ev.Suspended, ev.Ended)
_OWNERS_WORDS = (ev.RequestAnswered, ev.Stopping, ev.Amended)


def project_queued(cursor: Cursor, batch: Sequence[Logged]) -> None:
    news, ended = {}, []
    for position, record in batch:
        if isinstance(event := record.data, ev.Submitted):
            row = {"task": record.stream, "queue": event.queue, "position": position}
            cursor.execute(SQL["enqueue"], row)
        if isinstance(event, (*_NEWS, *_OWNERS_WORDS)):
            news[record.stream] = position
        if isinstance(event, ev.Ended):
            ended.append(record.stream)
    if news:
        cursor.execute(SQL["stir"], [list(news), list(news.values())])
    if ended:
        cursor.execute(SQL["dequeue"], [ended])
