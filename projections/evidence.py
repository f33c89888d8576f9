"""The blobs that a task's events refer to."""

from typing import Any

from toedac.storage.log import Log


def list_evidence(log: Log, task: str) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    for record in log.records(task):
        for label, key in record.data.blobs():
            # A failure cites the blobs of the event before it, which are listed already.
            if not label.startswith("failure of") or all(i["hash"] != key for i in items[-50:]):
                items.append({"hash": key, "name": label, "version": record.version})
    sizes = log.blobs.sizes({item["hash"] for item in items})
    return [item | {"size": sizes.get(item["hash"])} for item in items]
