"""`export.json`, which says what an export holds, and checking the folder against it."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from toedac.domain.base import Digest, Model
from toedac.domain.errors import BadInput, Unreadable
from toedac.domain.text import clean, shorten
from toedac.storage.blobs import Tombstone, digest
from toedac.storage.files.bounded import (
    EVENT_LINE,
    EXPORTED_FILE,
    read_lines,
    read_path,
    require_within,
)
from toedac.storage.files.decoding import decode, unicode_form

INDEX, EVENT_LOG = "export.json", "event.log"
# With these, git neither converts line endings nor ignores `event.log`.
FOR_GIT = {".gitattributes": b"* -text\n", ".gitignore": b"!*\n"}
_LITTER = {*FOR_GIT, ".git", ".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}
Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z][\w-]{0,63}$")]


class ExportedTask(Model):
    folder: str
    """Where its files are: empty, or a path that ends with a slash."""
    version: int = Field(ge=1)
    head: Digest
    """The hash of its last event, which no later event repeats."""


class Erased(Model):
    at: AwareDatetime
    actor: str
    reason: str
    pruned: bool = Field(default=False, exclude_if=lambda pruned: not pruned)


class Index(Model):
    format: Literal[1]
    thread: Id
    tasks: dict[Id, ExportedTask] = Field(min_length=1)
    order: tuple[tuple[Id, int], ...]
    """How the tasks' events were interleaved: each pair is a task, up to a version."""
    purged: dict[Digest, Erased]
    files: dict[str, Digest]
    """Every other file of the export, with its SHA-256."""


class Folder:
    """An export whose files are all as its index says."""

    def __init__(self, path: Path) -> None:
        self.path = _found(path)
        self.index = self._read_index()
        present = set(self._files(""))
        for name in sorted(self.index.files.keys() - present):
            hint = "; git and some zip tools leave out *.log" * name.endswith(".log")
            self.refuse(f"{name} is missing{hint}")
        for name in sorted(present - self.index.files.keys() - {INDEX}):
            self.refuse(f"{name} was added")
        for name, key in self.index.files.items():
            if self._hash(name) != key:
                self._changed(name)
        self.places = {key: name for name, key in self.index.files.items()}

    def refuse(self, what: str) -> NoReturn:
        raise BadInput(f"{self.path} is not as it was exported: {what}. Nothing was imported")

    def read(self, name: str) -> bytes:
        if name not in self.index.files:
            self.refuse(f"{name} is missing")
        content = read_path(self.path / name, EXPORTED_FILE)
        return content if digest(content) == self.index.files[name] else self._changed(name)

    def lines(self, name: str) -> Iterator[bytes]:
        """Of an event log, which may be of any size. Its hash chain shows a later change."""
        if name not in self.index.files:
            self.refuse(f"{name} is missing")
        with (self.path / name).open("rb") as file:
            for line in read_lines(file, self.path / name, EVENT_LINE):
                yield line.removesuffix(b"\n")

    def get(self, key: str) -> bytes:
        if key not in self.places:
            if (gone := self.index.purged.get(key)) and gone.pruned:
                raise Tombstone(key, gone.at, clean(gone.actor), "", pruned=True).error()
            self.refuse(f"blob {key[:12]} is missing")
        return self.read(self.places[key])

    def _hash(self, name: str) -> str:
        path, checksum = self.path / name, hashlib.sha256()
        with path.open("rb") as file:
            if path.name == EVENT_LOG:
                for line in read_lines(file, path, EVENT_LINE):
                    checksum.update(line)
                return checksum.hexdigest()
            require_within(file, path, EXPORTED_FILE)
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _changed(self, name: str) -> NoReturn:
        with (self.path / name).open("rb") as file:
            content = file.read(2**28)
        plain = content.replace(b"\r\n", b"\n")
        if self.index.files[name] in (digest(plain), digest(plain.replace(b"\n", b"\r\n"))):
            self.refuse(
                f"the line endings of {name} were converted; copy the export again unconverted, "
                "with its .gitattributes for git, and without `unzip -a`"
            )
        if content.startswith(b"version https://git-lfs"):
            self.refuse(f"{name} is a Git LFS pointer; run `git lfs pull`")
        self.refuse(f"{name} was changed")

    def _read_index(self) -> Index:
        try:
            raw = read_path(self.path / INDEX, EXPORTED_FILE)
            content = decode(raw, unicode_form(raw))
            number = TypeAdapter(dict[str, Any]).validate_json(content).get("format")
            if isinstance(number, int) and number > 1:
                raise Unreadable(f"a newer release of toedac exported {self.path}; upgrade toedac")
            return Index.model_validate_json(content)
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"{part}: " for part in problem["loc"])
            self.refuse(f"{INDEX}: {shorten(where + problem['msg'])}")

    def _files(self, prefix: str) -> list[str]:
        names = []
        with os.scandir(self.path / prefix) as entries:
            for entry in entries:
                name = prefix + entry.name
                if entry.name in _LITTER or entry.name.startswith("._"):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    names += self._files(f"{name}/")
                elif entry.is_file(follow_symlinks=False):
                    names.append(name)
                else:
                    self.refuse(f"{clean(name)} is not a plain file")
        return names


def _found(path: Path) -> Path:
    if os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on a name that is too long.
        packed = path.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z", ".xz", ".zst")
        way = "unpack it and import the folder" if packed else "name the export's folder"
        raise BadInput(
            f"{path} is a file; {way}. `toedac experience import` reads rows of experience"
        )
    if not os.path.isdir(path):  # noqa: PTH112
        raise BadInput(f"there is no folder {path}")
    if (path / INDEX).is_file():
        return path
    if len(inner := list(path.glob(f"*/{INDEX}"))) == 1:  # Unpacking often adds a level.
        return inner[0].parent
    raise BadInput(f"{path} has no {INDEX}; name the folder that `toedac export` wrote")
