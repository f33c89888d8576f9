"""The steps in a coding agent's log: Claude Code's JSON Lines, or an ATIF trajectory."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from toedac.experience.exchange.mining import LoggedStep, failed
from toedac.experience.exchange.terminal import Terminal, is_screen, judged

Json = dict[str, Any]
_SHELL = re.compile(r"bash|shell|terminal|exec|command", re.IGNORECASE)
_EDITOR = re.compile(r"edit|write|patch|replace", re.IGNORECASE)
# ATIF has no field for it, so it is read where agents print it: first or last in the result.
_EXIT_CODE = re.compile(
    r"\A\s*(?:Error: )?Exit code:? (-?\d+)|\A\s*<returncode>(-?\d+)</returncode>"
    r"|\A(?:.*\n){0,3}Process exited with code (-?\d+)"
    r"|\[(?:The command completed|Command finished) with exit code (-?\d+)\.?\]\s*\Z"
)
_WRAPPING = re.compile(r"^(?:\[error\] tool reported failure|\[metadata\] .*|</?output>)$", re.M)
_NEVER_RAN = re.compile(r"<tool_use_error>|The user doesn't want|Permission to use|\[Request inter")
# How agents' programs say that they stopped waiting for a command, and report no error.
_UNFINISHED = re.compile(
    r"^\W{0,3}(?:Command (?:running in|was manually|(?:was )?moved to the) background"
    r"|(?:The (?:last |previous )?)?command (?:.{0,2000} )?(?:timed out|did not complete within)"
    r"|The command has no new output after|Process running with session ID"
    r"|\w+ tool terminated command after|error>Command was aborted)",
    re.IGNORECASE | re.MULTILINE,
)
_UNFINISHED_KEYS = (
    *("run_in_background", "is_background", "background"),
    *("backgroundTaskId", "backgroundedByUser", "interrupted"),
)
# What stands in the user's place, and was not typed: tags, screens and summaries of the context.
_NOT_TYPED = (
    *("<", "[", "New Terminal Output:", "Current Terminal Screen:"),
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "You are picking up work from a previous AI agent",
    "Here are the answers the other agent provided",
)
_NOT_TYPED_KEYS = ("isMeta", "isSidechain", "isCompactSummary", "is_sidechain")
_TASK_IN_TEMPLATE = re.compile(r"\nTask Description:\n(.+)\nCurrent terminal state:", re.DOTALL)


def is_claude_code(value: Any) -> bool:
    record = _object(value)
    return record.get("type") in ("user", "assistant") and "content" in _object(
        record.get("message")
    )


def is_atif(value: Any) -> bool:
    return str(_object(value).get("schema_version")).startswith("ATIF") and "steps" in value


def claude_code_sessions(values: Sequence[Any]) -> list[list[LoggedStep]]:
    sessions: dict[str, list[LoggedStep]] = {}
    calls: dict[str, Json] = {}
    for record in filter(is_claude_code, values):
        steps = sessions.setdefault(str(record.get("sessionId")), [])
        content = record["message"]["content"]
        steps += _prompt(content, record) if record["type"] == "user" else ()
        for block in _objects(content):
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = block
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                result = _text(block.get("content")), block.get("is_error") is True
                facts = _object(record.get("toolUseResult"))
                steps += _step(str(call.get("name")), _object(call.get("input")), facts, *result)
    return list(sessions.values())


def atif_steps(trajectory: Json) -> Iterator[LoggedStep]:
    terminal = Terminal()
    for step in _objects(trajectory["steps"]):
        if step.get("source") == "user":
            yield from _prompt(step.get("message"), _object(step.get("extra")))
        calls = _objects(step.get("tool_calls"))
        results = _objects(_object(step.get("observation")).get("results"))
        by_call = {str(result.get("source_call_id")): result for result in results}
        typed = (_object(call.get("arguments")).get("keystrokes") for call in calls)
        keystrokes = [keys for keys in typed if isinstance(keys, str)]
        screen = "\n".join(_text(result.get("content")) for result in results)
        if (keystrokes or not calls) and is_screen(screen) and not _EXIT_CODE.search(screen):
            yield from terminal.read(keystrokes, screen)
            continue
        for call in calls:
            only = results[0] if len(calls) == len(results) == 1 else None
            if result := by_call.get(str(call.get("tool_call_id")), only):
                extra = _object(result.get("extra"))
                facts = _object(_object(extra.get("tool_result_metadata")).get("tool_use_result"))
                outcome = _text(result.get("content")), extra.get("tool_result_is_error") is True
                tool, arguments = str(call.get("function_name")), _object(call.get("arguments"))
                yield from _step(tool, arguments, facts, *outcome)


def _prompt(content: Any, facts: Json) -> Iterator[LoggedStep]:
    text = _text(content).strip()
    if text and not text.startswith(_NOT_TYPED) and not any(map(facts.get, _NOT_TYPED_KEYS)):
        task = _TASK_IN_TEMPLATE.search(text)
        yield LoggedStep("prompt", task[1].strip() if task else text)


def _step(
    tool: str, arguments: Json, facts: Json, output: str, is_error: bool
) -> Iterator[LoggedStep]:
    command = arguments.get("command") or arguments.get("cmd") or arguments.get("keystrokes")
    path = arguments.get("file_path") or arguments.get("path") or arguments.get("notebook_path")
    if _NEVER_RAN.match(output) or any(map((arguments | facts).get, _UNFINISHED_KEYS)):
        return
    if _EDITOR.search(tool) and isinstance(path, str):
        if not is_error and command != "view":
            yield LoggedStep("edit", "/".join(path.split("/")[-2:]))
    elif _SHELL.search(tool) and isinstance(command, str) and command.strip():
        told = _EXIT_CODE.search(output)
        code = next(filter(None, told.groups())) if told else None
        if is_error or code not in (None, "0", "-1"):
            yield failed(command, _WRAPPING.sub("", _EXIT_CODE.sub("", output)), code or 1)
        elif code == "-1" or (code is None and _UNFINISHED.search(output)):
            return
        elif code is None and "keystrokes" in arguments:
            yield from judged(command.strip(), output)
        else:
            yield LoggedStep("passed", command)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text")) for part in _objects(content) if part.get("text"))


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
