"""Reading the log that an agent's program keeps of its session."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toedac.experience.exchange.mining import LoggedStep
    from toedac.experience.reports import Row

_MINED, _SEARCHED = 16 * 2**20, 4 * 2**20
_READING = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion")


def codex_exit_code(transcript: Path, call: str) -> int | None:
    """Codex tells a hook the output alone. Its log has the code, at times a moment later."""
    for pause in (0, 0.05, 0.2):
        time.sleep(pause)
        for item in _codex_items(_records(transcript, _SEARCHED, holding=call)):
            if item.get("id") == call and isinstance(code := item.get("exit_code"), int):
                return code
    return None


def codex_plans(transcript: Path, turn: str) -> bool:
    """To a hook, Codex gives its approval policy as the permission mode. Its log has the rest."""
    for record in _records(transcript, _SEARCHED, holding=turn):
        match record:
            case {"payload": {"type": "task_started", "collaboration_mode_kind": "plan"} as began}:
                return bool(began.get("turn_id") == turn)
    return False


def may_mention(transcript: Path | None, text: str) -> bool:
    return not (transcript and transcript.is_file()) or bool(_records(transcript, _MINED, text))


def has_worked(transcript: Path | None) -> bool | None:
    """Whether Claude Code has used a tool that can change a file; None if its log does not say."""
    if not (transcript and transcript.is_file()):
        return None
    known = False
    for record in _records(transcript, _MINED):
        match record:
            case {"type": "user" | "assistant", "message": {"content": content}}:
                known, blocks = True, content if isinstance(content, list) else []
                uses = (b for b in blocks if isinstance(b, dict) and b.get("type") == "tool_use")
                if any(use.get("name") not in _READING for use in uses):
                    return True
    return False if known and transcript.stat().st_size <= _MINED else None


def lessons(transcript: Path) -> list["Row"]:
    """A row for each command that failed and later passed."""
    from toedac.experience.exchange.agent_logs import claude_code_sessions
    from toedac.experience.exchange.mining import mine

    records = _records(transcript, _MINED)
    sessions = [*claude_code_sessions(records), list(_codex_steps(records))]
    return [row for steps in sessions for row in mine(steps)]


def _codex_steps(records: list[Any]) -> Iterator["LoggedStep"]:
    from toedac.experience.exchange.mining import LoggedStep, failed

    for item in _codex_items(records):
        match item:
            case {"type": "UserMessage", "content": [{"text": str(text)}, *_]}:
                yield LoggedStep("prompt", text)
            case {"type": "FileChange", "status": "completed", "changes": dict(changes)}:
                yield from (LoggedStep("edit", "/".join(path.split("/")[-2:])) for path in changes)
            case {"command": [*_, str(command)], "exit_code": 0}:
                yield LoggedStep("passed", command)
            case {"command": [*_, str(command)], "exit_code": int(code)}:
                yield failed(command, str(item.get("aggregated_output") or ""), code)


def _codex_items(records: list[Any]) -> Iterator[dict[str, Any]]:
    for record in records:
        match record:
            case {"payload": {"type": "item_completed", "item": dict(item)}}:
                yield item


def _records(transcript: Path, most: int, holding: str = "") -> list[Any]:
    """The JSON lines among its last bytes."""
    if not transcript.is_file():
        return []
    with transcript.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
        lines, found = file.read(most).splitlines(), []
    for line in lines:
        with suppress(ValueError):
            found += [json.loads(line)] if holding.encode() in line else []
    return found
