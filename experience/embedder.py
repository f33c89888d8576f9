"""Getting vectors from the resident model process, which is started on demand."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from toedac.experience import resident
from toedac.storage.files.runtime import runtime_dir, short_hash

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PATIENCE = 120.0
_START_SECONDS = 20
_WAITING: ContextVar[tuple[Callable[[], None], float]] = ContextVar(
    "waiting", default=(lambda: None, PATIENCE)
)


class NoModel(Exception):
    """There are no vectors to be had just now."""


@dataclass(frozen=True)
class ModelProcess:
    pid: int
    model: str
    memory_bytes: int
    idle_seconds: int = resident.IDLE_SECONDS
    """After so long without a question it ends."""


class Embedder:
    def __init__(self, model: str, home: Path, notice: Callable[[str], None]) -> None:
        folder = Path(model).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else model
        self._home, self._notice = str(home), notice
        self.patience = PATIENCE
        """The longest that a call waits for the model to load."""

    @cached_property
    def identity(self) -> str:
        """What vectors are filed under. A folder's files can be replaced, so they count too."""
        if not Path(self.name).is_absolute():
            return self.name
        files = sorted(path for path in Path(self.name).rglob("*") if path.is_file())
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return f"{self.name}@{short_hash(stamps)}"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        if self.name.lower() == "none":
            raise NoModel("TOEDAC_EMBEDDING_MODEL is none")
        look, patience = _WAITING.get()
        began, spawned, announced = time.monotonic(), -float("inf"), False
        while True:
            try:
                reply = _ask(self._socket, {"home": self._home, "texts": texts})
            except (OSError, ValueError):
                if time.monotonic() - began > _START_SECONDS:
                    raise NoModel(f"the model's process does not start; see {self._log}") from None
                if time.monotonic() - spawned > 2:
                    spawned = time.monotonic()
                    self._spawn()
                reply = {}
            if "vectors" in reply:
                return list(reply["vectors"])
            if "problem" in reply:
                raise NoModel(f"{self.name} cannot be loaded: {reply['problem']}")
            if time.monotonic() - began > min(patience, self.patience):
                raise NoModel(f"{self.name} is still loading")
            if not announced:
                announced = True
                self._notice("loading the embedding model, which then stays in memory for a while")
            look()
            time.sleep(0.1)

    @contextmanager
    def waiting(self, look: Callable[[], None], patience: float = PATIENCE) -> Iterator[None]:
        """While the model loads, call ``look`` often, and give up after ``patience`` seconds."""
        token = _WAITING.set((look, patience))
        try:
            yield
        finally:
            _WAITING.reset(token)

    def release(self) -> None:
        """Tell every model process that this home no longer needs it."""
        for path in runtime_dir("models").glob("*.sock"):
            with suppress(OSError, ValueError):
                _ask(path, {"release": self._home})

    @cached_property
    def _socket(self) -> Path:
        # Homes share the process, since it holds nothing but the model.
        places = [os.environ.get(name) for name in ("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE")]
        return runtime_dir("models") / f"{short_hash(self.identity, sys.prefix, places)}.sock"

    @property
    def _log(self) -> Path:
        return self._socket.with_suffix(".log")

    def _spawn(self) -> None:
        program = [sys.executable, "-P", resident.__file__]
        with self._log.open("wb") as log, suppress(OSError):
            subprocess.run(
                [*program, self.name, str(self._socket)],
                cwd="/",
                env={k: v for k, v in os.environ.items() if not k.startswith("TOEDAC_")},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                check=False,
            )


def model_processes() -> list[ModelProcess]:
    """This user's, whichever home has started them."""
    import psutil

    sockets = {str(path) for path in runtime_dir("models").glob("*.sock")}
    found = (each.info for each in psutil.process_iter(["pid", "cmdline", "memory_info"]))
    return [
        ModelProcess(info["pid"], info["cmdline"][-2], info["memory_info"].rss)
        for info in found
        if info["memory_info"] and sockets.intersection((info["cmdline"] or ())[4:])
    ]


def _ask(path: Path, request: dict[str, Any]) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(str(path))
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as reply:
            return dict(json.loads(reply.readline()))
