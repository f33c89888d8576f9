"""Whether the grant covers a tool call that an Agent Client Protocol agent asks to make.

The protocol makes every field of a call optional, and each agent leaves out different ones.
"""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from toedac.domain.grant import Grant
from toedac.reasoners.agents.output import Data, parse

_SHELL = re.compile(r"(?:/usr)?(?:/bin/)?(?:ba|z)?sh -l?c")
_PATHS = ("path", "file_path", "filePath", "filepath", "absolute_path", "source", "destination")
_NEW_TEXT = ("file_text", "new_str", "new_string", "newString", "edit", "edits", "after")
# goose's editor takes one of these as its `command`.
_EDITOR_VERBS = ("view", "write", "create", "str_replace", "insert", "undo_edit")
_FILE_TOOL = re.compile(
    r"(?:developer\W+)?(?:(?:write|edit|read|str.?replace).?(?:file)?|text.editor)(?:$|: | · )",
    re.I,
)
_TITLED_PATH = re.compile(r"(?:Write|StrReplace|Edit|Read)File: (.+)")
_ASKED = re.compile(r"Requesting approval to perform: Run (?:\w+ )?command `(.*)`", re.DOTALL)
# Older versions of Gemini put the folder and the model's description after the command.
_ASIDE = r"[^;&|`$<>\n]*"
_ASIDES = re.compile(
    rf" \[(?:current working directory|in) {_ASIDE}\](?: \({_ASIDE}\))?(?: \[background\])?$"
)
_SHELL_WORD = re.compile(r"cd|export|source|set|for|if|while|\.|\w+=.*|\(.*")


def merge(call: dict[str, Any], update: dict[str, Any]) -> Data:
    """Kimi gives a call's arguments as its content, which its request for permission replaces."""
    given = (parse(text).value for text in _texts(Data(update)))
    if arguments := next((each for each in given if isinstance(each, dict)), None):
        call["arguments"] = arguments
    call |= {key: value for key, value in update.items() if (key, value) != ("kind", "other")}
    return Data(call)


def permits(grant: Grant, workspace: Path, call: Data) -> bool:
    """What does not say what it would do is allowed only by a grant that rules nothing out."""
    given = _arguments(call)
    paths = _paths(call, given)
    inside = all(_is_inside(workspace, path) for path in paths)
    anything = "*" in map(str.strip, grant.allow) and not (grant.ask or grant.deny)
    match call["kind"].text or _kind(call, given):
        case "execute":
            return anything or _is_granted(grant, workspace, call, given)
        case "edit" | "delete" | "move":
            return inside and (bool(paths) or anything)
        case "read" | "search" | "think":
            return inside
        case "other":
            return inside and anything
        case _:
            return False


def _arguments(call: Data) -> Data:
    raw = call["rawInput"]
    found = parse(raw.text) if raw.text else raw
    return found if found.value else call["arguments"]


def _kind(call: Data, given: Data) -> str:
    editing = given["command"].text in _EDITOR_VERBS and given["path"].text
    file_tool = _FILE_TOOL.match(call["title"].text)
    if _command(call, given) and not (editing and file_tool):
        return "execute"
    diff = any(part["type"].text == "diff" for part in call["content"].members)
    writes = any(given[key] for key in _NEW_TEXT) or (given["content"] and given["path"])
    return "edit" if diff or writes or file_tool else "other"


def _is_granted(grant: Grant, workspace: Path, call: Data, given: Data) -> bool:
    if command := _command(call, given):
        return grant.judge(command) == "allow"
    # Gemini's title is the command. Others' describe it, or cut it short.
    title = call["title"].text.strip()
    command = _ASIDES.sub("", title)
    first = next(iter(command.split()), "")
    runs = _SHELL_WORD.fullmatch(first) or shutil.which(
        workspace / first if "/" in first else first
    )
    whole = not re.search(r"…|(?<![/.])\.\.\.", command)
    return bool(runs) and whole and grant.judge(command) == "allow" and grant.judge(title) != "deny"


def _command(call: Data, given: Data) -> str:
    command = given["command"] or given["cmd"]
    if isinstance(command.value, list):
        words = [word.text for word in command.members]
        wrapped = len(words) == 3 and _SHELL.fullmatch(" ".join(words[:2]))
        return words[2] if wrapped else shlex.join(words)
    if command.text:
        return " ".join([command.text, *(shlex.quote(word.text) for word in given["args"].members)])
    return next((found[1] for text in _texts(call) if (found := _ASKED.fullmatch(text))), "")


def _texts(call: Data) -> list[str]:
    return [part["content"]["text"].text for part in call["content"].members]


def _paths(call: Data, given: Data) -> list[str]:
    places = [*call["locations"].members, *call["content"].members]
    named = [*(place["path"] for place in places), *(given[key] for key in _PATHS)]
    titled = _TITLED_PATH.fullmatch(call["title"].text)
    whole = [titled[1]] if titled and "..." not in titled[1] else []
    return [path.text for path in named if path.text] or whole


def _is_inside(workspace: Path, path: str) -> bool:
    real = Path(os.path.realpath(workspace / path))
    return not path.startswith("~") and real.is_relative_to(workspace.resolve())
