"""The blobs that a task's events refer to."""

from dataclasses import asdict
from typing import Any

from toedac.domain.events import FailureRecorded
from toedac.domain.text import SHORT_ID
from toedac.storage.holdings import Holdings
from toedac.storage.ids import one_match, searchable
from toedac.storage.log import Log

Item = dict[str, Any]


def list_evidence(log: Log, task: str) -> list[Item]:
    items: list[Item] = []
    for record in log.records(task):
        # A failure cites the blobs of the event before it, which are listed already.
        cited = record.data.failure.evidence if isinstance(record.data, FailureRecorded) else ()
        for label, key in record.data.blobs():
            if key not in cited or all(i["hash"] != key for i in items[-50:]):
                items.append({"hash": key, "name": label, "version": record.version})
    return _described(log, items)


def list_files(log: Log, task: str) -> list[Item]:
    """Each content that the task's checkpoints hold, with the first event that had it."""
    files = Holdings.of(log.entries(task)).files(log.blobs.get)
    items = [{"hash": k, "name": f"file: {path}", "version": v} for k, (path, v) in files.items()]
    return _described(log, items)


def find_blob(log: Log, task: str, prefix: str) -> Item:
    """Among the task's evidence, then its checkpoints' files, then its large events' data."""
    start = searchable(prefix).lower().removeprefix("sha256:")
    for listing in (list_evidence, list_files, _list_all_cited):
        if matches := {i["hash"]: i for i in listing(log, task) if i["hash"].startswith(start)}:
            break
    hint = f"`toedac evidence {task[:SHORT_ID]}` lists what there is"
    return matches[one_match("evidence", prefix, list(matches), hint)]


def _list_all_cited(log: Log, task: str) -> list[Item]:
    labels = Holdings.of(log.entries(task)).labels
    return _described(log, [{"hash": k, "name": v, "version": None} for k, v in labels.items()])


def _described(log: Log, items: list[Item]) -> list[Item]:
    """A blob that is gone has no size, and its tombstone if it was purged."""
    keys = {item["hash"] for item in items}
    sizes = log.blobs.sizes(keys)
    gone = {key: asdict(t) for key, t in log.blobs.tombstones(keys - sizes.keys()).items()}
    return [i | {"size": sizes.get(i["hash"]), "purged": gone.get(i["hash"])} for i in items]
