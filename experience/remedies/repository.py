"""What a git repository's own files say about it."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toedac.storage.files.checkouts import common_folder, git_folder, root_of
from toedac.storage.files.looking import bytes_of, text_of

_MOST_INDEX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Repository:
    top: Path
    """Of the working tree."""
    own: Path
    """Its .git, which for a linked worktree lies elsewhere."""

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        top = root_of(folder)
        return cls(top, git_folder(top)) if top else None

    @cached_property
    def common(self) -> Path:
        return common_folder(self.own)

    @cached_property
    def settings(self) -> dict[str, list[str]]:
        return settings_in(self.common / "config")

    @cached_property
    def branch(self) -> str:
        """Empty if HEAD is detached."""
        return text_of(self.own / "HEAD").strip().partition("ref: refs/heads/")[2]

    @cached_property
    def remotes(self) -> list[str]:
        return [key[7:-4] for key in self.settings if re.fullmatch(r"remote\..+\.url", key)]

    @property
    def remote(self) -> str:
        """The branch's, or else origin, or else the only one."""
        for name in (*self.settings.get(f"branch.{self.branch}.remote", ()), "origin"):
            if name in self.remotes:
                return name
        return self.remotes[0] if len(self.remotes) == 1 else ""

    @property
    def upstream(self) -> str:
        """Such as origin/main. Empty if the branch tracks nothing."""
        merged = self.settings.get(f"branch.{self.branch}.merge")
        return f"{self.remote}/{merged[0].removeprefix('refs/heads/')}" if merged else ""

    @property
    def shallow(self) -> bool:
        return os.path.lexists(self.common / "shallow")

    def commit(self, ref: str) -> str:
        """Empty if there is no such ref."""
        loose = text_of(self.common / ref).strip()
        packed = loose or re.search(rf"^(\w+) {re.escape(ref)}$", self._packed, re.MULTILINE)
        return packed[1] if isinstance(packed, re.Match) else loose

    @cached_property
    def _packed(self) -> str:
        return bytes_of(self.common / "packed-refs", _MOST_INDEX_BYTES).decode(errors="replace")

    def may_track(self, ending: str) -> bool:
        """Version 4 of the index shortens its paths, and a split index keeps them elsewhere."""
        index = bytes_of(self.own / "index", _MOST_INDEX_BYTES)
        path = os.fsencode(ending)
        return index[4:8] == b"\0\0\0\4" or b"link\0\0" in index or path + b"\0" in index


def is_tracked(file: Path) -> bool:
    repository = Repository.around(file.parent)
    return repository is not None and repository.may_track(str(file.relative_to(repository.top)))


def settings_in(file: Path) -> dict[str, list[str]]:
    """Of a file in git's format, by keys such as remote.origin.url."""
    found: dict[str, list[str]] = {}
    section = ""
    for line in text_of(file).splitlines():
        if header := re.match(r'\s*\[([\w.-]+)(?: +"(.*)")?\]', line):
            section = ".".join(filter(None, (header[1].lower(), header[2])))
        elif pair := re.match(r'\s*([\w-]+)\s*=\s*"?(.*?)"?\s*$', line):
            found.setdefault(f"{section}.{pair[1].lower()}", []).append(pair[2])
    return found
