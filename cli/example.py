"""Writing the task that `init` starts a user off with."""

from importlib.resources import files
from pathlib import Path

from toedac.domain.errors import BadInput, Refused
from toedac.storage.disks import needing_space


def write_example(folder: Path) -> Path:
    path = folder / "task.yaml"
    try:
        with needing_space(folder, "the example"):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
            _create(path, (files("toedac.cli") / "example.yaml").read_bytes())
    except FileExistsError as error:
        raise Refused(f"{error.filename} exists already; name another folder") from None
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path


def _create(path: Path, content: bytes) -> None:
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except OSError:
        path.unlink()
        raise
