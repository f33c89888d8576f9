"""What an agent's program sends to a hook."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from toedac.server.hooks.transcripts import codex_exit_code, codex_plans

_BLOCKS = 8


class HookEvent(BaseModel):
    """The fields that are used. Both programs send more."""

    hook_event_name: str
    cwd: Path
    session_id: str | None = None
    agent_id: str | None = None
    permission_mode: str | None = None
    background_tasks: list[Any] | None = None
    transcript_path: Path | None = None
    turn_id: str | None = None
    prompt: str = ""
    stop_hook_active: bool = False
    last_assistant_message: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_response: Any = None
    error: str = ""
    is_interrupt: bool = False

    @property
    def agent(self) -> str:
        return "codex" if self.turn_id else "claude"

    @property
    def project(self) -> Path:
        """Claude Code's `cwd` follows the agent's `cd`."""
        named = os.environ.get("CLAUDE_PROJECT_DIR") if self.agent == "claude" else None
        return Path(named) if named else self.cwd

    @property
    def is_asked(self) -> bool:
        """Whether a person wrote the prompt. A notification or a subagent's brief is one too."""
        relayed = self.agent_id or self.prompt.lstrip().startswith("<task-notification>")
        return self.hook_event_name == "UserPromptSubmit" and not relayed

    @cached_property
    def is_planning(self) -> bool:
        log, turn = self.transcript_path, self.turn_id
        return self.permission_mode == "plan" or bool(log and turn and codex_plans(log, turn))

    def is_last_stop(self, number: int) -> bool:
        """Claude Code ends a turn, and says nothing of the task, after so many blocks in a row."""
        written = os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "").strip()
        most = int(written) if written.isdecimal() else _BLOCKS
        return self.agent == "claude" and most > 0 and number >= max(most, 2)

    @property
    def command(self) -> str:
        given = self.tool_input.get("command") if isinstance(self.tool_input, dict) else None
        return given if isinstance(given, str) else ""

    def failure(self) -> str | None:
        """The error of a shell command that failed, ending as the engine's own errors do."""
        if self.tool_name != "Bash" or self.is_interrupt:
            return None
        if self.hook_event_name == "PostToolUseFailure":
            told = re.match(r"Exit code (\d+)\s*", self.error)
            return (
                f"{self.error[told.end() :].rstrip()}\nexit code {told[1]}" if told else self.error
            )
        if self.agent == "codex" and self.transcript_path and isinstance(self.tool_response, str):
            code = codex_exit_code(self.transcript_path, self.tool_use_id)
            return f"{self.tool_response.rstrip()}\nexit code {code}" if code else None
        return None
