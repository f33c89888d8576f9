"""The process that keeps an embedding model in memory, since loading one takes seconds.

It speaks one line of JSON each way on a Unix socket, and leaves when it is idle or when every
home that used it has released it.
"""

import fcntl
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

IDLE_SECONDS = 900
RETRY_SECONDS = 60


class Resident:
    def __init__(self, name: str) -> None:
        self._name = name
        self._model: Any = None
        self._problem: str | None = None
        self._homes: set[str] = set()
        self._leave_at = monotonic() + IDLE_SECONDS

    def load(self) -> None:
        # Threads that spin while they wait are many times slower when a task's commands run too.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        try:
            from sentence_transformers import SentenceTransformer

            try:
                self._model = SentenceTransformer(self._name, device="cpu", local_files_only=True)
            except (OSError, ValueError):
                self._model = SentenceTransformer(self._name, device="cpu")
        except Exception as error:  # noqa: BLE001  Whatever it is, the clients must hear of it.
            self._problem = " ".join(str(error).split())[:200] or type(error).__name__
            self._leave_at = monotonic() + RETRY_SECONDS

    def serve(self, listener: socket.socket) -> None:
        listener.settimeout(1)
        while monotonic() < self._leave_at:
            with suppress(OSError, ValueError), listener.accept()[0] as client:
                client.settimeout(10)
                reply = self._answer(json.loads(client.makefile("rb").readline()))
                client.sendall(json.dumps(reply).encode() + b"\n")

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if "release" in request:
            self._homes.discard(request["release"])
            self._leave_at = self._leave_at if self._homes else 0
            return {}
        self._homes.add(request["home"])
        if self._problem:
            return {"problem": self._problem}
        self._leave_at = monotonic() + IDLE_SECONDS
        if self._model is None:
            return {"loading": True}
        vectors = self._model.encode(request["texts"], batch_size=16, normalize_embeddings=True)
        return {"vectors": vectors.tolist()}


def main(name: str, path: Path) -> None:
    if os.fork():  # It must outlive the command that needed it, and not be its child.
        return
    lock = path.with_suffix(".lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(64)
    resident = Resident(name)
    threading.Thread(target=resident.load, daemon=True).start()
    resident.serve(listener)
    path.unlink(missing_ok=True)
    os._exit(0)  # The model may still be loading.


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
