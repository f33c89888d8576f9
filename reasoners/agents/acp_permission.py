"""Whether the grant covers a tool call that an Agent Client Protocol agent asks to make."""

import os
import re
import shlex
from pathlib import Path

from toedac.domain.grant import Grant
from toedac.reasoners.agents.output import Data

_SHELL = re.compile(r"(?:/usr)?(?:/bin/)?(?:ba|z)?sh -l?c")


def permits(grant: Grant, workspace: Path, call: Data) -> bool:
    """``call`` is as the protocol spells it. What does not say what it would do is refused."""
    paths = _paths(call)
    inside = all(_is_inside(workspace, path) for path in paths)
    match call["kind"].text:
        case "execute":
            command = _command(call["rawInput"]["command"])
            return bool(command) and grant.judge(command) == "allow"
        case "edit" | "delete" | "move":
            return bool(paths) and inside
        case "read" | "search" | "think":
            return inside
        case _:
            return False


def _command(given: Data) -> str:
    if not isinstance(given.value, list):
        return given.text
    words = [word.text for word in given.members]
    wrapped = len(words) == 3 and _SHELL.fullmatch(" ".join(words[:2]))
    return words[2] if wrapped else shlex.join(words)


def _paths(call: Data) -> list[str]:
    places = [*call["locations"].members, *call["content"].members]
    given = call["rawInput"]
    named = [given[key] for key in ("path", "file_path", "filePath", "filepath", "destination")]
    return [path.text for path in (*(place["path"] for place in places), *named) if path.text]


def _is_inside(workspace: Path, path: str) -> bool:
    real = Path(os.path.realpath(workspace / path))
    return not path.startswith("~") and real.is_relative_to(workspace.resolve())
