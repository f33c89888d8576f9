"""One call of a hook: which conversation it is for, and where that is."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from toedac.domain.trace import Holder
from toedac.domain.work import Process
from toedac.execution.processes.identity import describe, is_alive
from toedac.storage.files.checkouts import counterpart, in_main_checkout


@dataclass(frozen=True)
class HookVisit:
    agent: str
    conversation: str
    """The program's id for its session; empty if it gave none."""
    project: Path
    cwd: Path
    folders: tuple[Path, ...]
    """A task concerns it if its workspace is or holds one of these."""
    mentions: Callable[[str], bool]
    """Whether the conversation may have seen this text."""

    def here(self, folder: Path) -> Path:
        """That folder in the worktree where the agent is, if that is one of the same repository."""
        return counterpart(folder, self.cwd) or folder

    def file(self, name: Path) -> Path:
        """A worktree lacks what git does not track."""
        own = self.project / name
        return own if own.exists() else in_main_checkout(own)

    def holder(self, private: bool = False) -> Holder:
        return Holder(conversation=self.conversation, program=self._program, private=private)

    def has_ended(self, other: Holder) -> bool:
        """As far as can be seen. Claude Code has one conversation at a time, and Codex several."""
        cleared = self.agent == "claude" and other.program == self._program
        return other.program is not None and (cleared or is_alive(other.program) is False)

    @cached_property
    def _program(self) -> Process | None:
        """It starts a hook itself, or through a shell."""
        with suppress(psutil.Error):
            for parent in psutil.Process().parents()[:2]:
                if str(parent.pid) == os.environ.get("CLAUDE_PID") or parent.name() == "codex":
                    return describe(parent.pid, "")
        return None
