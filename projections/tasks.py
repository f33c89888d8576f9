"""One row for each task, with where it stands."""

from collections.abc import Sequence

from toedac.domain.events import Moved, TaskCreated, TaskTaken
from toedac.domain.evolve import standing
from toedac.projections.queries import SQL
from toedac.projections.searching import folded
from toedac.storage.database import Cursor
from toedac.storage.follower import Logged


def project_tasks(cursor: Cursor, batch: Sequence[Logged]) -> None:
    added = [
        event.model_dump(include={"thread", "parent", "project", "workspace", "attached", "label"})
        | {"id": r.stream, "position": position, "at": r.at, "goal": event.spec.target.goal}
        | {"folded": folded(event.spec.target.goal)}
        for position, r in batch
        if isinstance(event := r.data, TaskCreated)
    ]
    if added:
        cursor.executemany(SQL["add_task"], added)
    latest = {record.stream: record for _, record in batch}
    rows = cursor.execute(SQL["standings"], [list(latest)])
    standings = {row["id"]: (row["status"], row["reason"]) for row in rows}
    for _, record in batch:
        standings[record.stream] = standing(*standings[record.stream], record.data)
        if isinstance(record.data, Moved):
            cursor.execute(SQL["move_task"], [record.data.workspace, record.stream])
        elif isinstance(record.data, TaskTaken):
            holder = record.data.holder
            cursor.execute(SQL["take_task"], [holder.conversation, holder.private, record.stream])
    cursor.executemany(
        SQL["update_task"],
        [(*standings[task], r.phase, r.version, r.at, task) for task, r in latest.items()],
    )
