"""The blobs that a task's events refer to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from toedac.domain.errors import NotFound
from toedac.domain.events import Event, FailureRecorded
from toedac.domain.record import Record
from toedac.domain.text import SHORT_ID, shorten
from toedac.storage.holdings import Holdings
from toedac.storage.ids import one_match, searchable
from toedac.storage.log import Log

Item = dict[str, Any]
_OF_A_FILE = re.compile(r"(?:artifact|reference|file): (.+)|.*: (.+\.\w{1,8})", re.DOTALL)


class Cited(NamedTuple):
    """One piece of evidence. Several may have the same bytes, and so the same hash."""

    hash: str
    name: str
    version: int


def cite(known: list[Cited], records: Iterable[Record[Event]]) -> list[Cited]:
    """Add the pieces of these events to those of the events before."""
    for record in records:
        # A failure cites the blobs of the event before it, which are listed already.
        again = record.data.failure.evidence if isinstance(record.data, FailureRecorded) else ()
        for label, key in record.data.blobs():
            if key not in again or all(each.hash != key for each in known[-50:]):
                known.append(Cited(key, label, record.version))
    return known


def meant(same_bytes: Sequence[Cited], name: str, version: int | None) -> Cited:
    """The latest piece up to that version. One whose label ends in ``name`` goes before others."""
    earlier = [each for each in same_bytes if version is None or each.version <= version]
    named = [each for each in earlier if f" {each.name}".endswith(f" {name}")]
    return (named or earlier or same_bytes[:1])[-1]


def file_name(task: str, label: str, extension: str) -> str:
    """A file keeps its own name. Anything else is named after its task and its label."""
    if (file := _OF_A_FILE.fullmatch(label)) and (own := (file[1] or file[2]).rpartition("/")[2]):
        return own
    words = "-".join(re.findall(r"\w+", label.replace("'", "")))
    return f"{task[:SHORT_ID]}-{words[:100]}{extension}"


def list_evidence(log: Log, task: str) -> list[Item]:
    return _described(log, [each._asdict() for each in cite([], log.records(task))])


def list_files(log: Log, task: str) -> list[Item]:
    """Each content that the task's checkpoints hold, with the first event that had it."""
    holdings = Holdings.of(log.entries(task))
    files = holdings.files(log.blobs.get)
    items = [{"hash": k, "name": f"file: {path}", "version": v} for k, (path, v) in files.items()]
    for key in log.blobs.tombstones({*holdings.checkpoints, *holdings.parts(log.blobs.get)}):
        version = holdings.checkpoints.get(key)
        items.append({"hash": key, "name": "a checkpoint's list of files", "version": version})
    return _described(log, items)


def find_blob(log: Log, task: str, prefix: str, name: str | None = None) -> Item:
    """Among the task's evidence, then its checkpoints' files, then its large events' data.

    ``name`` chooses among pieces with the same bytes.
    """
    start = searchable(prefix).lower().removeprefix("sha256:")
    for listing in (list_evidence, list_files, _list_all_cited):
        if items := [item for item in listing(log, task) if item["hash"].startswith(start)]:
            break
    hint = f"`toedac evidence {task[:SHORT_ID]}` lists what there is"
    key = one_match("evidence", prefix, list(dict.fromkeys(i["hash"] for i in items)), hint)
    if named := [item for item in items if name in (None, item["name"])]:
        return named[-1]
    raise NotFound(f'no evidence {key[:12]} is named "{shorten(name or "", 80)}"; {hint}')


def _list_all_cited(log: Log, task: str) -> list[Item]:
    labels = Holdings.of(log.entries(task)).labels
    return _described(log, [{"hash": k, "name": v, "version": None} for k, v in labels.items()])


def _described(log: Log, items: list[Item]) -> list[Item]:
    """A blob that is gone has no size, and its tombstone if it was purged."""
    keys = {item["hash"] for item in items}
    sizes = log.blobs.sizes(keys)
    gone = {key: asdict(t) for key, t in log.blobs.tombstones(keys - sizes.keys()).items()}
    return [i | {"size": sizes.get(i["hash"]), "purged": gone.get(i["hash"])} for i in items]
