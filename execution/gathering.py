"""Storing the files that a task names, with a word on each one that is not stored whole."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from toedac.domain.checks import Attachment
from toedac.domain.text import at_most, count, shorten
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset

MAX_ARTIFACTS = 1000
MAX_ARTIFACT_BYTES = 256 * 2**20
_NAMED = 3


@dataclass
class Gathered:
    shell: Shell
    noun: str
    stored: list[Attachment] = field(default_factory=list)
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """Names, by what became of them."""

    def keep(self, path: Path, room: int = MAX_ARTIFACT_BYTES) -> Attachment:
        self.stored.append(kept := self.shell.keep_file(path, limit=room))
        if not kept.whole:
            self.note(kept.name, "too large, so only the head and tail are stored")
        return kept

    def note(self, name: Path | str, fate: str) -> None:
        if isinstance(name, Path) and name.is_relative_to(self.shell.folder):
            name = name.relative_to(self.shell.folder)
        self.lacking.setdefault(self.shell.say(fate), []).append(self.shell.say(str(name)))

    @property
    def omissions(self) -> tuple[str, ...]:
        return tuple(
            f"{count(len(names), self.noun)} {fate}: "
            + ", ".join(map(shorten, at_most(_NAMED, names)))
            for fate, names in self.lacking.items()
        )

    def files(self, pattern: str) -> list[Path]:
        """Those that match. A folder is passed over in silence only if files match too."""
        files, folders, matches = [], [], self.shell.matches(pattern)
        for path in matches:
            try:
                mode = self.shell.stat(path).st_mode
            except OSError as error:
                self.note(path, f"not stored ({error.strerror})")
                continue
            if stat.S_ISREG(mode):
                files.append(path)
            elif stat.S_ISDIR(mode):
                folders.append(path)
            else:
                self.note(path, "not stored (not a regular file)")
        if not matches:
            self.note(pattern, "not found")
        for folder in () if files else folders:
            self.note(folder, "not stored (a folder; FOLDER/** names its files)")
        return files


def gather_artifacts(patterns: Iterable[str], shell: Shell) -> Gathered:
    gathered, room, look = Gathered(shell, "artifact"), MAX_ARTIFACT_BYTES, shell.watch.glancing()
    paths: dict[Path, None] = {}
    for pattern in patterns:
        try:
            paths |= dict.fromkeys(gathered.files(pattern))
        except (Unset, Unrevealable) as error:
            gathered.note(pattern, f"not looked for ({error})")
    for path in paths:
        look()
        if len(gathered.stored) == MAX_ARTIFACTS:
            gathered.note(path, f"left out (an action stores at most {MAX_ARTIFACTS:,})")
            continue
        try:
            kept = gathered.keep(path, room)
        except OSError as error:
            gathered.note(path, f"not stored ({error.strerror})")
        else:
            room -= kept.size if kept.whole else 0
    return gathered


def gather_references(references: Iterable[str], shell: Shell) -> Gathered:
    """Raises if one is missing, or cannot be read."""
    gathered, look = Gathered(shell, "reference"), shell.watch.glancing()
    for reference in (name for name in references if "://" not in name):
        if not (files := gathered.files(reference)):
            (shell.folder / shell.expand(reference)).stat()
        for path in files:
            look()
            gathered.keep(path)
    return gathered
